"""The base class for the commonest kind of detector: a network that maps a crop to a logit."""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as bce

from detectors.base import Detector, cosine
from detectors.data.batch import Batch
from detectors.recipe import Recipe


class Classifier[R: Recipe](Detector[R]):
    """Trains with cross-entropy and a cosine schedule.

    A subclass defines `forward`, which maps (B, 3, size, size) images in [0, 1] to (B,) logits.
    """

    networks: ClassVar[tuple[str, ...]] = ("",)

    def score(self, batch: Batch) -> dict[str, Tensor]:
        return {"score": probability(self(batch.images))}

    def loss(self, batch: Batch) -> Tensor:
        return bce(self(flipped(batch.images)).float(), batch.labels)

    def heat_layer(self) -> nn.Module:
        """Returns the target layer for Grad-CAM."""
        return [module for module in self.modules() if isinstance(module, nn.Conv2d)][-1]

    def as_maps(self, output: Tensor) -> Tensor:
        """Reshapes that layer's output to (B, C, H, W)."""
        return output

    def shown(self, images: Tensor) -> Tensor:
        """Returns the region of the crops that those feature maps cover."""
        return images

    def lr_factor(self, done: float) -> float:
        return cosine(done)


def probability(logits: Tensor) -> Tensor:
    """Returns the sigmoid in float64, since confident scores tie at 1 in float32. MPS lacks float64, hence the CPU."""
    return (logits if torch.onnx.is_in_onnx_export() else logits.cpu().double()).sigmoid()


def flipped(images: Tensor) -> Tensor:
    """Flips each image horizontally with probability 0.5."""
    return torch.where(torch.rand(len(images), 1, 1, 1, device=images.device) < 0.5, images.flip(-1), images)
