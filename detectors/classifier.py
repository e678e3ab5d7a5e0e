"""The common case of a detector: a network from a crop to a logit."""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as bce

from detectors.base import Detector, cosine
from detectors.data.batch import Batch
from detectors.recipe import Recipe


class Classifier[R: Recipe](Detector[R]):
    """A subclass gives `forward`, from (B, 3, size, size) in [0, 1] to (B,) logits. The learning rate is a cosine."""

    networks: ClassVar[tuple[str, ...]] = ("",)

    def score(self, batch: Batch) -> dict[str, Tensor]:
        return {"score": probability(self(batch.images))}

    def loss(self, batch: Batch) -> Tensor:
        return bce(self(flipped(batch.images)).float(), batch.labels)

    def heat_layer(self) -> nn.Module:
        """The layer whose output Grad-CAM weighs."""
        return [module for module in self.modules() if isinstance(module, nn.Conv2d)][-1]

    def as_maps(self, output: Tensor) -> Tensor:
        """That layer's output as (B, C, H, W)."""
        return output

    def shown(self, images: Tensor) -> Tensor:
        """The part of the crops that those maps cover."""
        return images

    def lr_factor(self, done: float) -> float:
        return cosine(done)


def probability(logits: Tensor) -> Tensor:
    """In float64, which MPS lacks: in float32, confident scores would tie at 1."""
    return (logits if torch.onnx.is_in_onnx_export() else logits.cpu().double()).sigmoid()


def flipped(images: Tensor) -> Tensor:
    """Each image mirrored or not, at random."""
    return torch.where(torch.rand(len(images), 1, 1, 1, device=images.device) < 0.5, images.flip(-1), images)
