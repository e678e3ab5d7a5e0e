"""Exports a whole detector as one ONNX graph, from crops and their windows to the score and its parts."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from detectors.base import Detector
from detectors.data.batch import Batch, Windows
from detectors.data.crops import Crops
from detectors.data.windows import MEL_STARTS
from detectors.engine.onnx_runtime import open_session, to_onnx
from detectors.models.han.multimodal import MultimodalDetector
from operadata.common.errors import InputError
from operadata.schemas import MEL_BANDS, MEL_FRAMES, MOTION_FEATURES, MOTION_FRAMES, MOUTH_PIXELS

TOLERANCE = 1e-3
MIN_QUANTISED_INPUTS = 64
"""Layers with fewer inputs to a channel, such as depthwise convolutions, are small and round badly."""
WINDOW = {
    "mouths": (MOTION_FRAMES, MOUTH_PIXELS, MOUTH_PIXELS),
    "mel": (MEL_BANDS, MEL_FRAMES),
    "paired": (len(MEL_STARTS),),
    "features": (MOTION_FRAMES, MOTION_FEATURES),
    "mask": (MOTION_FRAMES,),
}
MASKS = ("paired", "mask")


class _Graph(nn.Module):
    """Wraps a detector so that its inputs and outputs are plain tensors, as ONNX requires."""

    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, images: Tensor, *window: Tensor) -> tuple[Tensor, ...]:
        detector = self.detector
        if not isinstance(detector, MultimodalDetector):
            return tuple(detector.score(Batch(images, images, images[:, 0, 0, 0])).values())
        # A graph cannot skip a branch, so one whose input is absent runs with a full mask and its output is zeroed.
        given = dict(zip(WINDOW, window, strict=True))
        full_masks = {name: given[name] | ~given[name].any(1, keepdim=True) for name in MASKS}
        actual = Windows(index=images, faces=images, **given)
        filled = Windows(index=images, faces=images, **given | full_masks)
        others = []
        for branch in detector.branches.values():
            present = branch.present(actual) & branch.active
            others.append((branch(filled, branch.present(filled)) * present[:, None], present))
        fused, each, known = detector.fused(detector.embed(images), others)
        return fused.sigmoid(), *each.sigmoid().masked_fill(~known, torch.nan).unbind(1)


def export(detector: Detector) -> tuple[bytes, float]:
    """Return the ONNX graph, and its largest difference from PyTorch on inputs that it was not traced with."""
    name, traced, other = detector.recipe.detector, _example_batch(detector, 2), _example_batch(detector, 5)
    if detector.recipe.reads_windows and not isinstance(detector, MultimodalDetector):
        raise InputError(f"{name} cannot be exported. Of the detectors that read windows, only han-multimodal can.")
    with torch.no_grad():
        expected = detector.eval().score(other)
    try:
        graph = to_onnx(_Graph(detector), inputs_of(detector, traced), list(expected))
        found = run_graph(open_session(graph), detector, other)
    except Exception as error:  # The exporter's and the runtime's errors share no narrower base.
        raise InputError(f"{name} cannot be exported: {str(error).splitlines()[0]}") from error
    wanted, got = (np.nan_to_num(np.stack([np.asarray(v[key]) for key in expected]), nan=-1) for v in (expected, found))
    difference = float((np.abs(got - wanted) / np.maximum(1, np.abs(wanted))).max())
    if not difference <= TOLERANCE:
        raise InputError(f"{name} cannot be exported: its graph differs from PyTorch by {difference:.2g}.")
    return graph, difference


def quantised(graph: bytes) -> bytes:
    """Return the graph with the weights of its convolutions and linear layers stored in 8 bits.

    Each output channel has its own scale. Activations stay in float32: in 8 bits they cost an EfficientNet 0.16 AUC.
    """
    import onnx
    from onnx import helper, numpy_helper

    model = onnx.load_from_string(graph)
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    layers = [node for node in model.graph.node if node.op_type in ("Conv", "Gemm", "MatMul")]
    for name, layer in {layer.input[1]: layer for layer in layers if layer.input[1] in tensors}.items():
        weights = numpy_helper.to_array(tensors[name])
        axis = weights.ndim - 1 if layer.op_type == "MatMul" else 0
        if weights.size // weights.shape[axis] < MIN_QUANTISED_INPUTS:
            continue
        other_axes = tuple(other for other in range(weights.ndim) if other != axis)
        scales = np.abs(weights).max(other_axes, keepdims=True).clip(np.finfo(np.float32).eps) / 127
        stored = {f"{name}.int8": (weights / scales).round().astype(np.int8), f"{name}.scale": scales.ravel()}
        model.graph.initializer.remove(tensors[name])
        model.graph.initializer.extend(numpy_helper.from_array(values, key) for key, values in stored.items())
        model.graph.node.insert(0, helper.make_node("DequantizeLinear", list(stored), [name], axis=axis))
    return model.SerializeToString()


def score_graph(graph: bytes, detector: Detector, crops: Crops) -> pd.DataFrame:
    """Return the graph's score of each crop, with its parts. The detector only loads the crops."""
    session = open_session(graph)
    batches = [pd.DataFrame(run_graph(session, detector, batch)) for batch in detector.read(crops)]
    return pd.concat(batches, ignore_index=True).astype(float)


def run_graph(session: Any, detector: Detector, batch: Batch) -> dict[str, np.ndarray]:
    """Return the graph's outputs for one batch, by name."""
    inputs = inputs_of(detector, batch)
    values = session.run(None, {value.name: inputs[value.name].numpy() for value in session.get_inputs()})
    return dict(zip((output.name for output in session.get_outputs()), values, strict=True))


def inputs_of(detector: Detector, batch: Batch) -> dict[str, Tensor]:
    """Return the graph's inputs: the crops, and each crop's window, which is zeros if it has none."""
    inputs, windows = {"images": batch.images.contiguous()}, batch.windows
    for name, shape in WINDOW.items() if detector.recipe.reads_windows else ():
        inputs[name] = torch.zeros(len(batch.images), *shape, dtype=torch.bool if name in MASKS else torch.float32)
        if windows:
            inputs[name][windows.index >= 0] = getattr(windows, name)[windows.index[windows.index >= 0]]
    return inputs


def _example_batch(detector: Detector, count: int) -> Batch:
    """Return smooth, slightly noisy images. Their windows are, in order: whole, short, gapped, silent and absent."""
    generator = torch.Generator().manual_seed(count)
    size = detector.recipe.size
    images = 0.9 * interpolate(torch.rand(count, 3, 7, 7, generator=generator), size, mode="bilinear")
    images = images + 0.1 * torch.rand(images.shape, generator=generator)
    values = {name: torch.rand(count, *shape, generator=generator) for name, shape in WINDOW.items()}
    for name in MASKS:
        values[name] = torch.ones_like(values[name], dtype=torch.bool)
        values[name][1:2, 30:] = values[name][2:3, 10:22] = False
    values["paired"][3:4] = False
    index = torch.arange(count).masked_fill(torch.arange(count) == 4, -1)
    return Batch(images, images, torch.zeros(count), Windows(index=index, faces=images, **values))
