"""Scores crops with all the models of a run, computing what they have in common only once."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn

from detectors.base import Detector
from detectors.data.conditions import CLEAN
from detectors.data.crops import Crops
from detectors.engine.onnx_runtime import accelerate, accelerate_network
from detectors.engine.scoring import score_together


class Ensemble:
    """The models of one recipe. Each crop is read once for all of them.

    Where each model is `head(features(images))` and only their heads differ, as on a frozen backbone, `features` runs
    once too. That replaces the models' `forward`, so their weights must be final.
    """

    def __init__(self, detectors: Sequence[Detector]) -> None:
        self.detectors = detectors
        self._features = _Features(detectors[0]) if _differ_only_in_head(detectors) else None
        self._latest: tuple[Tensor, Tensor] | None = None
        for detector in detectors if self._features else ():
            detector.forward = partial(self._forward, detector)

    def score(self, crops: Crops, expected_crops: int) -> list[pd.DataFrame]:
        """Returns each model's `score_crops`. `expected_crops` is how many it will score in all its calls."""
        if self._features:
            accelerate_network(self._features, self.detectors[0], expected_crops)
        else:
            for detector in self.detectors:
                accelerate(detector, expected_crops)
        return [tables[CLEAN] for tables in score_together(self.detectors, crops, [CLEAN])]

    def _forward(self, detector: Any, images: Tensor) -> Tensor:
        assert self._features
        if torch.is_grad_enabled():  # A heat map needs the model's own layers.
            return type(detector).forward(detector, images)
        if self._latest is None or self._latest[0] is not images:
            self._latest = images, self._features(images)
        return detector.head(self._latest[1]).flatten()


class _Features(nn.Module):
    def __init__(self, detector: Any) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, images: Tensor) -> Tensor:
        return self.detector.features(images)


@torch.no_grad()
def _differ_only_in_head(detectors: Sequence[Any]) -> bool:
    """Returns whether there are several models, whose logit is their own `head` on the same `features`."""
    first, *others = detectors
    if not (others and hasattr(first, "features") and hasattr(first, "head")):
        return False
    shared = {name: tensor for name, tensor in first.state_dict().items() if not name.startswith("head.")}
    for weights in (other.state_dict() for other in others):
        if not all(torch.equal(tensor, weights[name]) for name, tensor in shared.items()):
            return False
    pixels = torch.rand(1, 3, first.recipe.size, first.recipe.size, generator=torch.Generator().manual_seed(0))
    images = pixels.to(first.device)
    try:
        return torch.equal(first(images), first.head(first.features(images)).flatten())
    except (RuntimeError, TypeError):  # Those two names mean something else in this detector.
        return False
