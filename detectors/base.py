"""The interface that every detector implements."""

import math
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.data.loading import Loader, Needs, groups_of
from detectors.data.perturbations import Change, augment, unchanged
from detectors.data.sampling import balanced_order
from detectors.recipe import Recipe
from operadata.common.errors import InputError

READING_BATCH = 32
CPU_PIXELS = 32 * 96**2
"""A CPU is fastest on batches whose maps stay in its cache."""
CPU_WINDOWS = 4
"""In a long clip each crop has a window of its own, and a batch of those would take gigabytes."""


class Detector[R: Recipe](nn.Module, ABC):
    """All that it learns must be in its `state_dict`, which is what gets saved. Building one downloads nothing."""

    networks: ClassVar[tuple[str, ...]] = ()
    """Submodules from images to tensors, which a faster runtime may stand in for. `""` is the detector's `forward`."""
    half_precision: ClassVar[bool] = True
    """Whether it may train in bfloat16."""
    reads_flow: ClassVar[bool] = True
    """Whether it reads the `features` of its windows, if it has any."""

    def __init__(self, recipe: R) -> None:
        super().__init__()
        self.recipe = recipe

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor:
        """What training minimises."""

    @abstractmethod
    def score(self, batch: Batch) -> dict[str, Tensor]:
        """(B,) values by name: `score`, which is higher for fakes, and any parts of it. An absent part is NaN."""

    def embed(self, images: Tensor) -> Tensor:
        """(B, width): how it represents the crops. Only a detector whose recipe `embeds` is asked."""
        raise NotImplementedError

    @classmethod
    def require(cls, recipe: R) -> None:
        """Called before it is built for training. It raises `NotRun` if something that a study may lack is absent."""

    def load_pretrained(self) -> None:
        """Called before training, unless it starts from another recipe's model."""

    def inherit(self, parents: Mapping[str, "Detector"]) -> None:
        """Takes its first weights. `parents` holds the models of those of `recipe.parents` that could be trained."""
        if "start_from" in parents:
            self.load_state_dict(self.state_dict() | parents["start_from"].state_dict())
        else:
            self.load_pretrained()

    def prepare(self, train: Crops) -> None:
        """Called before the first epoch."""

    def draw(self, train: Crops, count: int, rng: np.random.Generator) -> Iterator[Batch]:
        """An epoch's batches, which hold `count` crops in all."""
        recipe, order = self.recipe, self.order(train, count, rng)
        change = augment if recipe.augment else unchanged
        return train.batches(self.needs, recipe.batch, order, change, int(rng.integers(2**31)))

    def order(self, train: Crops, count: int, rng: np.random.Generator) -> np.ndarray:
        return balanced_order(train.rows, count, rng, by_dataset=self.recipe.train_on == "both")

    def finish(self, train: Crops) -> None:
        """Called before each validation, the last time with the chosen weights."""

    def diagnostics(self, reals: Crops) -> dict[str, float]:
        """Figures for the history, from the validation reals. Called before training, after each epoch and last."""
        return {}

    def tune(self, scores: pd.DataFrame, labels: np.ndarray) -> bool:
        """Called last with the validation scores, if they are of enough people. Says whether it changed anything."""
        return False

    def notes(self) -> list[str]:
        """What a reader of its results should know."""
        return []

    def optimizer(self) -> torch.optim.Optimizer:
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        return torch.optim.AdamW(weights, self.recipe.lr, weight_decay=self.recipe.weight_decay, fused=True)

    def lr_factor(self, done: float) -> float:
        """Scales the learning rate when the share `done` of training is over."""
        return 1.0

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def needs(self) -> Needs:
        return Needs(self.recipe.size, "visual" in self.recipe.reads, self.recipe.reads_windows, self.reads_flow)

    def sample(self, train: Crops) -> Crops:
        """Enough of the training crops to take statistics from."""
        return train.at_most(self.recipe.statistics_crops)

    def reading_groups(self, crops: Crops) -> list[range]:
        """The positions that `read` takes together. Crops that share a window share the work on it."""
        if self.device.type != "cpu":
            return list(groups_of(len(crops), READING_BATCH))
        if self.recipe.reads_windows:
            return list(groups_of(len(crops), READING_BATCH, crops.rows["motion_at"].tolist(), CPU_WINDOWS))
        return list(groups_of(len(crops), max(4, min(READING_BATCH, CPU_PIXELS // self.recipe.size**2))))

    def read(self, crops: Crops, changes: Sequence[Change] = (unchanged,)) -> Iterator[Batch]:
        """The crops in order, as this detector takes them. Each batch comes once under each change."""
        batches = Loader(crops.rows, crops.store, self.needs).batches(self.reading_groups(crops), changes)
        return (batch.to(self.device) for batch in batches)


class NotRun(InputError):
    """A detector cannot be trained here, for want of a modality or of weights. Other runs can go on."""


def implementation(recipe: Recipe) -> type[Detector]:
    return pkgutil.resolve_name(recipe.implementation)


def build(recipe: Recipe, device: torch.device) -> Detector:
    return implementation(recipe)(recipe).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def cosine(done: float) -> float:
    """A learning rate's factor, from 1 to 0."""
    return (1 + math.cos(math.pi * done)) / 2
