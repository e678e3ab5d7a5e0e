"""Base classes and helpers for the baselines."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

import numpy as np
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from detectors.base import Detector
from detectors.classifier import Classifier
from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.models.sbi.pairs import with_blends
from detectors.recipe import Recipe
from detectors.recipes.baselines import ClassifierBaseline, ResNetBaseline
from operadata.common.errors import InputError


class Baseline[R: Recipe](Detector[R]):
    """Trains with Adam in float32, since flows and adversarial losses are unstable in half precision."""

    half_precision = False
    betas: ClassVar[tuple[float, float]] = (0.9, 0.999)

    def optimizer(self) -> torch.optim.Optimizer:
        recipe = self.recipe
        return torch.optim.Adam(self.parameters(), recipe.lr, self.betas, weight_decay=recipe.weight_decay, fused=True)


class PretrainedBaseline[N: ResNetBaseline](Baseline[N]):
    """One of anomalib's models, with a frozen ImageNet network inside."""

    teacher: ClassVar[str]
    """The name of that network's submodule in the model."""

    def __init__(self, recipe: N) -> None:
        super().__init__(recipe)
        self.model = self.create(pretrained=False)

    @abstractmethod
    def create(self, pretrained: bool) -> nn.Module: ...

    def load_pretrained(self) -> None:
        if self.recipe.pretrained:
            try:
                loaded = self.create(pretrained=True)
            except Exception as error:  # Hub and network errors have no narrower common base class.
                raise InputError(f"{self.recipe.weights} could not be loaded from Hugging Face: {error}") from error
            self.model.get_submodule(self.teacher).load_state_dict(loaded.get_submodule(self.teacher).state_dict())

    def score(self, batch: Batch) -> dict[str, Tensor]:
        return {"score": self.model(as_imagenet(batch.images)).pred_score.flatten()}


class BlendingClassifier[C: ClassifierBaseline](Classifier[C]):
    """A classifier that trains on self-blended fakes, or with `true_fakes` on the dataset's own."""

    def draw(self, train: Crops, count: int, rng: np.random.Generator) -> Iterator[Batch]:
        if self.recipe.true_fakes:
            return super().draw(train, count, rng)
        return with_blends(train, self, self.recipe.batch, self.order(train, count // 2, rng), rng)


def as_imagenet(images: Tensor) -> Tensor:
    mean, deviation = (images.new_tensor(v).view(3, 1, 1) for v in (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD))
    return (images - mean) / deviation


@contextmanager
def frozen(network: nn.Module) -> Iterator[None]:
    """Freezes the network's weights inside the block. Gradients still flow through it to its inputs."""
    network.requires_grad_(False)
    try:
        yield
    finally:
        network.requires_grad_(True)
