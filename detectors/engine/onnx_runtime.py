"""Running a detector's networks in ONNX Runtime, which on a CPU is up to four times as fast as PyTorch."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from detectors.base import Detector

WORTHWHILE_PIXELS = 160 * 224**2
"""With less work than this, converting a network takes longer than it saves."""
CHUNK_PIXELS = 4 * 224**2
"""Images go in few enough at a time for their maps to stay in the processor's cache."""
MOST_BYTES = 128 << 20
"""Converting holds several copies of the weights, and larger networks are matrix products that gain little."""
TOLERANCE = 1e-4


def accelerate(detector: Detector, crops: int | None = None) -> Detector:
    """For a detector whose weights are final, and that is about to score this many crops, or an unknown number."""
    if detector.device.type == "cpu" and (crops is None or crops * detector.recipe.size**2 >= WORTHWHILE_PIXELS):
        for name in detector.networks:
            network = detector.get_submodule(name)
            small = sum(weight.nbytes for weight in network.parameters()) <= MOST_BYTES
            if small and not isinstance(network.forward, _Converted):
                network.forward = _Converted(network)
    return detector


def to_onnx(network: nn.Module, inputs: Mapping[str, Tensor], outputs: Sequence[str] = ()) -> bytes:
    """Every input's first axis is free. Tracing takes a second, where `torch.export` takes ten."""
    file = io.BytesIO()
    torch._C._jit_set_onnx_log_enabled(False)  # A failure would print the whole graph.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=18,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes={name: {0: "batch"} for name in (*inputs, *outputs)},
        )
    return file.getvalue()


def open_session(model: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 4
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class _Converted:
    """Stands in for a network's `forward`, if it agrees with it on the first image. Gradients need the original."""

    def __init__(self, network: nn.Module) -> None:
        self._network, self._eager = network, network.forward
        self._fast: Callable[[Tensor], Any] | None = None

    def __call__(self, images: Tensor) -> Any:
        if torch.is_grad_enabled() or torch.jit.is_tracing():
            return self._eager(images)
        self._fast = self._fast or self._convert(images[:1])
        return self._fast(images)

    def _convert(self, sample: Tensor) -> Callable[[Tensor], Any]:
        def fast(images: Tensor) -> Any:
            chunks = images.split(max(1, CHUNK_PIXELS // images[0, 0].numel()))
            parts = [session.run(None, {"images": chunk.contiguous().numpy()}) for chunk in chunks]
            outputs = [torch.cat([torch.from_numpy(part) for part in each]) for each in zip(*parts, strict=True)]
            return outputs[0] if isinstance(expected, Tensor) else outputs

        # Two images check what one was traced with, which shows whether the batch size got fixed in the graph.
        pair = torch.cat([sample, sample.flip(-1)])
        expected = self._eager(pair)
        try:
            session = open_session(to_onnx(self._network, {"images": sample}))
            torch.testing.assert_close(fast(pair), expected, rtol=TOLERANCE, atol=TOLERANCE)
        except Exception:  # A missing runtime, an operator that it lacks and a mismatch share no narrower base.
            return self._eager
        return fast
