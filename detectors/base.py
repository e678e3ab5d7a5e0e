"""The interface that every detector implements."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

from detectors.crops import Batch, Change, Crops
from detectors.recipe import Recipe

R = TypeVar("R", bound=Recipe)


class Detector(nn.Module, ABC, Generic[R]):
    """All that it learns must be in its `state_dict`, which is what gets saved. Building one downloads nothing."""

    def __init__(self, recipe: R) -> None:
        super().__init__()
        self.recipe = recipe

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor:
        """What training minimises."""

    @abstractmethod
    def score(self, batch: Batch) -> dict[str, Tensor]:
        """(B,) values by name: `score`, which is higher for fakes, and any parts of it."""

    def load_pretrained(self) -> None:
        """Called before training, unless it starts from another recipe's model."""

    def prepare(self, train: Crops) -> None:
        """Called before the first epoch."""

    def finish(self, train: Crops) -> None:
        """Called after the last epoch, with the chosen weights."""

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), self.recipe.lr, weight_decay=self.recipe.weight_decay, fused=True)

    def lr_factor(self, done: float) -> float:
        """Scales the learning rate when the share `done` of training is over."""
        return 1.0

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def read(self, crops: Crops, change: Change | None = None) -> Iterator[Batch]:
        """The crops in order, as this detector takes them."""
        return (batch.to(self.device) for batch in crops.batches(self.recipe.size, self.recipe.batch, change=change))


def build(recipe: Recipe, device: torch.device) -> Detector:
    detector: Detector = pkgutil.resolve_name(recipe.implementation)(recipe)
    return detector.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
