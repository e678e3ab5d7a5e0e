"""The interface that every detector implements."""

import math
import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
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
from detectors.errors import NotRun as NotRun
from detectors.recipe import Recipe

SCORING_BATCH = 32
CPU_PIXELS = 32 * 96**2
"""The most pixels in a scoring batch on a CPU, which is fastest when the feature maps fit in its cache."""
CPU_WINDOWS = 4
"""The most windows in a scoring batch on a CPU. A full batch of distinct windows would take gigabytes."""


class Detector[R: Recipe](nn.Module, ABC):
    """A network with its loss and its score.

    Only the `state_dict` is saved, so it must hold everything that is learned. `__init__` must download nothing.
    """

    networks: ClassVar[tuple[str, ...]] = ()
    """Names of the submodules that take only images and may run in ONNX Runtime. `""` is the detector itself."""
    half_precision: bool = True
    """Whether it may train in bfloat16."""
    reads_flow: ClassVar[bool] = True
    """Whether it reads `Windows.features`. If not, optical flow is not recomputed for perturbed windows."""
    in_pytorch: bool = True
    """Whether PyTorch computes its score, so that its parameters and operations can be counted."""

    def __init__(self, recipe: R) -> None:
        super().__init__()
        self.recipe = recipe

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor:
        """Returns the scalar loss that training minimises."""

    @abstractmethod
    def score(self, batch: Batch) -> dict[str, Tensor]:
        """Returns (B,) tensors by name: `score`, which is higher for fakes, and any parts. An absent part is NaN."""

    def embed(self, images: Tensor) -> Tensor:
        """Returns the (B, width) embeddings of the crops. It is called only if `recipe.embeds` is true."""
        raise NotImplementedError

    @classmethod
    def require(cls, recipe: R) -> None:
        """Raises `NotRun` if something optional, such as a file of weights, is missing. Called before training."""

    def load_pretrained(self) -> None:
        """Loads pretrained weights. Called before training, unless it starts from another recipe's model."""

    def inherit(self, parents: Mapping[str, "Detector"]) -> None:
        """Sets the initial weights. `parents` has a model for each key of `recipe.parents` that could be trained."""
        if "start_from" in parents:
            self.load_state_dict(self.state_dict() | parents["start_from"].state_dict())
        else:
            self.load_pretrained()

    def prepare(self, train: Crops) -> None:
        """Computes whatever training needs from the data, such as a centre. Called before the first update."""

    def draw(self, train: Crops, count: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Yields one epoch's training batches, which hold `count` crops in all."""
        recipe, order = self.recipe, self.order(train, count, rng)
        change = augment if recipe.augment else unchanged
        return train.batches(self.needs, recipe.batch, order, change, int(rng.integers(2**31)))

    def order(self, train: Crops, count: int, rng: np.random.Generator) -> np.ndarray:
        """Returns the row numbers of `count` training crops, in the order in which they are drawn."""
        return balanced_order(train.rows, count, rng, by_dataset=self.recipe.train_on == "both")

    def finish(self, train: Crops) -> None:
        """Refits the statistics that scoring needs. Called before each validation, and with the final weights."""

    def normalise(self, reals: Crops) -> None:
        """Scales the score's parts on the validation reals. Called after each `finish`."""

    def diagnostics(self, reals: Crops) -> dict[str, float]:
        """Returns figures to log from the validation reals. Called at the start, after each epoch and at the end."""
        return {}

    def tune(self, scores: pd.DataFrame, labels: np.ndarray) -> bool:
        """Tunes settings on the validation scores, if they cover enough people. Returns whether any changed."""
        return False

    def notes(self) -> list[str]:
        """Returns warnings to show beside its results."""
        return []

    def optimizer(self) -> torch.optim.Optimizer:
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        return torch.optim.AdamW(weights, self.recipe.lr, weight_decay=self.recipe.weight_decay, fused=True)

    def lr_factor(self, done: float) -> float:
        """Returns the learning rate's multiplier when the fraction `done` of training is over."""
        return 1.0

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def needs(self) -> Needs:
        recipe = self.recipe
        return Needs(recipe.size, "visual" in recipe.reads, recipe.reads_windows, self.reads_flow, device=self.device)

    def sample(self, train: Crops) -> Crops:
        """Returns the subset of the training crops from which statistics are computed."""
        return train.at_most(self.recipe.statistics_crops)

    def reading_groups(self, crops: Crops) -> list[range]:
        """Returns the row numbers of each batch that `read` yields."""
        if self.device.type != "cpu":
            return list(groups_of(len(crops), SCORING_BATCH))
        if self.recipe.reads_windows:
            return list(groups_of(len(crops), SCORING_BATCH, crops.rows["motion_at"].tolist(), CPU_WINDOWS))
        return list(groups_of(len(crops), max(4, min(SCORING_BATCH, CPU_PIXELS // self.recipe.size**2))))

    def read(self, crops: Crops, changes: Sequence[Change] = (unchanged,)) -> Iterator[Batch]:
        """Yields the crops in order, as batches on this detector's device. Each batch comes once per change."""
        loader = Loader(crops.rows, crops.store, replace(self.needs, clean=False))
        return loader.batches(self.reading_groups(crops), changes)


def implementation(recipe: Recipe) -> type[Detector]:
    return pkgutil.resolve_name(recipe.implementation)


def build(recipe: Recipe, device: torch.device) -> Detector:
    detector = implementation(recipe)(recipe)
    # On a CPU with AVX-512, the gradients of depthwise convolutions make EfficientNet-B0 twice as slow in bfloat16.
    if device.type == "cpu" and any(isinstance(m, nn.Conv2d) and m.groups > 1 for m in detector.modules()):
        detector.half_precision = False
    return detector.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def cosine(done: float) -> float:
    """Returns the cosine schedule's multiplier, which falls from 1 to 0."""
    return (1 + math.cos(math.pi * done)) / 2
