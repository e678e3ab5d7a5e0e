"""What the baselines have in common."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

import numpy as np
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from detectors.base import Detector, R
from detectors.classifier import Classifier
from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.models.sbi.pairs import with_blends
from detectors.recipes.baselines import Classifying, OnResNet
from operadata.common.errors import InputError


class Baseline(Detector[R]):
    """Trained with Adam in float32: flows and adversarial losses are unstable in less."""

    half_precision = False
    betas: ClassVar[tuple[float, float]] = (0.9, 0.999)

    def optimizer(self) -> torch.optim.Optimizer:
        recipe = self.recipe
        return torch.optim.Adam(self.parameters(), recipe.lr, self.betas, weight_decay=recipe.weight_decay, fused=True)


class PretrainedBaseline[N: OnResNet](Baseline[N]):
    """One of anomalib's models, with a frozen ImageNet network inside."""

    teacher: ClassVar[str]
    """That network's name in the model."""

    def __init__(self, recipe: N) -> None:
        super().__init__(recipe)
        self.model = self.create(pretrained=False)

    @abstractmethod
    def create(self, pretrained: bool) -> nn.Module: ...

    def load_pretrained(self) -> None:
        if self.recipe.pretrained:
            try:
                loaded = self.create(pretrained=True)
            except Exception as error:  # The hub's and the network's errors share no narrower base.
                raise InputError(f"{self.recipe.weights} could not be loaded from Hugging Face: {error}") from error
            self.model.get_submodule(self.teacher).load_state_dict(loaded.get_submodule(self.teacher).state_dict())

    def score(self, batch: Batch) -> dict[str, Tensor]:
        return {"score": self.model(as_imagenet(batch.images)).pred_score.flatten()}


class BlendingClassifier[C: Classifying](Classifier[C]):
    """A classifier cannot learn from one class. Without `true_fakes`, it is given self-blended ones."""

    def draw(self, train: Crops, count: int, rng: np.random.Generator) -> Iterator[Batch]:
        if self.recipe.true_fakes:
            return super().draw(train, count, rng)
        return with_blends(train, self.recipe, self.recipe.batch, self.order(train, count // 2, rng), rng)


def as_imagenet(images: Tensor) -> Tensor:
    mean, deviation = (images.new_tensor(v).view(3, 1, 1) for v in (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD))
    return (images - mean) / deviation


@contextmanager
def held(network: nn.Module) -> Iterator[None]:
    """What is computed inside passes gradients through the network, and gives none to its weights."""
    network.requires_grad_(False)
    try:
        yield
    finally:
        network.requires_grad_(True)
