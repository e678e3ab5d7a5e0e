"""Replays a training step from a CUDA graph. Python launches a small network's kernels slower than a GPU runs them."""

from collections.abc import Callable

import torch
from torch import Tensor

from detectors.data.batch import Batch

EAGER_STEPS = 2
"""The steps before the recording, in which the libraries choose their kernels and allocate their workspaces."""


class Replayed:
    """Wraps a function that maps a batch without windows to its loss, and leaves gradients on the weights."""

    def __init__(self, backward: Callable[[Batch], Tensor]) -> None:
        self._backward, self._calls, self._graph = backward, 0, torch.cuda.CUDAGraph()

    def __call__(self, batch: Batch) -> Tensor:
        self._calls += 1
        if self._calls <= EAGER_STEPS:
            return self._backward(batch)
        if self._calls == EAGER_STEPS + 1:
            self._inputs = batch
            # The loader's threads go on pinning memory during the recording.
            with torch.cuda.graph(self._graph, capture_error_mode="thread_local"):
                self._loss = self._backward(batch)
        self._inputs.images.copy_(batch.images)
        self._inputs.clean.copy_(batch.clean)
        self._inputs.labels.copy_(batch.labels)
        self._graph.replay()
        return self._loss.clone()
