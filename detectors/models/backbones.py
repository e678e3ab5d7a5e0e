"""Backbone networks from timm."""

import math
from typing import Any

import timm
import torch
from torch import Tensor, nn

from detectors.classifier import Classifier
from detectors.recipe import TimmRecipe
from operadata.common.errors import InputError


def create_backbone(name: str, size: int, pretrained: bool, **options: Any) -> Any:
    """Returns the timm model for inputs of this size. `options` go to `timm.create_model`."""
    if not timm.is_model(name):
        raise InputError(f"timm has no backbone named {name!r}.")
    try:
        config = timm.models.get_pretrained_cfg(name)
        options |= {"img_size": size} if config and config.fixed_input_size else {}
        return timm.create_model(name, pretrained, **options)
    except Exception as error:  # Hub and network errors have no narrower common base class.
        what = "Its weights could not be loaded from Hugging Face" if pretrained else "timm cannot build it"
        raise InputError(f"{name}: {what}: {error}") from error


class Trunk(nn.Module):
    """A timm model without its classifier, on (B, 3, size, size) pixels in [0, 1]."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str, size: int, averaged: bool = False) -> None:
        super().__init__()
        self.name, self.size, self.averaged = name, size, averaged
        self.net = self._create(pretrained=False)
        self.tap = nn.Identity()
        """The last feature map passes through this layer, so that Grad-CAM can hook it."""
        self.register_buffer("mean", torch.tensor(self.net.pretrained_cfg["mean"]).view(3, 1, 1))
        self.register_buffer("deviation", torch.tensor(self.net.pretrained_cfg["std"]).view(3, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        """Returns the (B, net.head_hidden_size) input of the model's own classifier, such as a ViT's class token.

        If `averaged`, returns the last feature map or tokens averaged over positions, as (B, net.num_features).
        """
        maps = self.tap(self.net.forward_features((images - self.mean) / self.deviation))
        if not self.averaged:
            return self.net.forward_head(maps)
        return maps.mean((2, 3)) if self.channels_first(maps) else maps.flatten(1, -2).mean(1)

    def channels_first(self, maps: Tensor) -> bool:
        return maps.ndim == 4 and getattr(self.net, "output_fmt", "NCHW") == "NCHW"

    def load_pretrained(self) -> None:
        """Loads the pretrained weights, or raises `InputError` if they are unavailable."""
        self.net.load_state_dict(self._create(pretrained=True).state_dict())

    def _create(self, pretrained: bool) -> Any:
        return create_backbone(self.name, self.size, pretrained, num_classes=0)


class TrunkClassifier[T: TimmRecipe](Classifier[T]):
    def __init__(self, recipe: T, averaged: bool = False, size: int | None = None) -> None:
        super().__init__(recipe)
        self.trunk = Trunk(recipe.backbone, size or recipe.size, averaged)

    def load_pretrained(self) -> None:
        if self.recipe.pretrained:
            self.trunk.load_pretrained()

    def heat_layer(self) -> nn.Module:
        """For a ViT, returns the input of the last block, since some heads use only the class token of its output."""
        net = self.trunk.net
        return net.blocks[-1].norm1 if hasattr(net, "num_prefix_tokens") else self.trunk.tap

    def as_maps(self, output: Tensor) -> Tensor:
        if output.ndim == 3:
            patches = output[:, self.trunk.net.num_prefix_tokens :]
            output = patches.unflatten(1, (math.isqrt(patches.shape[1]), -1))
        elif self.trunk.channels_first(output):
            return output
        return output.movedim(-1, 1)
