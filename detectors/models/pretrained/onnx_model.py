"""Reads an ONNX classifier, which ONNX Runtime runs on the CPU."""

from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from detectors.engine.onnx_runtime import open_session
from detectors.models.pretrained.network import Description, Weights, in_fixed_batches, square_side
from detectors.recipes.pretrained import Pretrained

INPUT_TYPES = {"tensor(float)": torch.float32, "tensor(float16)": torch.float16, "tensor(double)": torch.float64}


class OnnxNetwork(nn.Module):
    """Holds the file's bytes as a buffer, so that they are saved with the model. Its first output is the result."""

    file: Tensor

    def __init__(self, length: int, batch: int | None, channels_last: bool) -> None:
        super().__init__()
        self.register_buffer("file", torch.empty(length, dtype=torch.uint8))
        self.batch, self.channels_last = batch, channels_last

    @cached_property
    def session(self) -> Any:
        return _open(self.file.numpy().tobytes())

    def forward(self, images: Tensor) -> Tensor:
        return in_fixed_batches(self._run, images, self.batch)

    def _run(self, images: Tensor) -> Tensor:
        (wanted,) = self.session.get_inputs()
        images = (images.permute(0, 2, 3, 1) if self.channels_last else images).to(INPUT_TYPES[wanted.type])
        return torch.from_numpy(self.session.run(None, {wanted.name: images.contiguous().numpy()})[0])


def read(path: Path, recipe: Pretrained) -> tuple[Description, Weights]:
    file = path.read_bytes()
    inputs = _open(file).get_inputs()
    if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in INPUT_TYPES:
        found = "; ".join(f"{each.name}: {each.type} {each.shape}" for each in inputs)
        raise ValueError(f"it must take one batch of images as floats, and it takes {found}")
    batch, *shape = (side if isinstance(side, int) else None for side in inputs[0].shape)
    channels_last = shape[2] == 3
    structure = {"length": len(file), "batch": batch, "channels_last": channels_last}
    size = recipe.size or square_side(*(shape[:2] if channels_last else shape[1:]))
    return Description("onnx_model", structure, size), {"file": torch.frombuffer(bytearray(file), dtype=torch.uint8)}


def build(structure: dict[str, Any]) -> nn.Module:
    return OnnxNetwork(**structure)


def _open(file: bytes) -> Any:
    import onnx

    if _has_external_data(onnx.load_from_string(file)):
        raise ValueError("its weights are in other files. Export it with `external_data=False`")
    return open_session(file)


def _has_external_data(message: Any) -> bool:
    """Returns whether a tensor anywhere in this part of an ONNX model points to another file."""
    if message.DESCRIPTOR.name == "TensorProto":
        return bool(message.external_data)
    parts = (value if field.is_repeated else [value] for field, value in message.ListFields() if field.message_type)
    return any(_has_external_data(part) for group in parts for part in group)
