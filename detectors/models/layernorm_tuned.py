"""GenD's recipe: tunes only a pretrained encoder's LayerNorms, and a linear head on its L2-normalised class token."""

import math
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as bce
from torch.nn.functional import normalize

from detectors.classifier import flipped
from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.data.perturbations import Step, augment, jpeg
from detectors.data.sampling import paired
from detectors.models.backbones import TrunkClassifier
from detectors.recipes.layernorm_tuned import LayerNormTuned
from operadata.common.errors import InputError

CYCLE_EPOCHS, LAST_RATE = 10, 1 / 30


class LayerNormDetector(TrunkClassifier[LayerNormTuned]):
    def __init__(self, recipe: LayerNormTuned) -> None:
        super().__init__(recipe)
        self.trunk.requires_grad_(False)
        norms = [module for module in self.trunk.modules() if isinstance(module, nn.LayerNorm)]
        if not norms:
            raise InputError(f"{recipe.backbone} has no LayerNorm to tune. Name a transformer as `backbone`.")
        for norm in norms:
            norm.requires_grad_(True)
        self.head = nn.Sequential(nn.Linear(self.trunk.net.head_hidden_size, 1), nn.Flatten(0))

    def embed(self, images: Tensor) -> Tensor:
        """Returns z, the L2-normalised (B, width) embeddings."""
        return normalize(self.trunk(images).float())

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.embed(images)).float()

    def loss(self, batch: Batch) -> Tensor:
        z = self.embed(flipped(batch.images))
        distances = 2 - 2 * (z @ z.T).float()  # ‖z_i − z_j‖²
        pairs = torch.ones_like(distances, dtype=torch.bool).triu(1)
        same_label = pairs & (batch.labels[:, None] == batch.labels)
        align = (distances * same_label).sum() / same_label.sum().clamp(min=1)
        uniform = (-2 * distances[pairs]).exp().mean().log()
        regulariser = self.recipe.alignment * align + self.recipe.uniformity * uniform
        return bce(self.head(z).float(), batch.labels) + regulariser

    def draw(self, train: Crops, count: int, rng: np.random.Generator) -> Iterator[Batch]:
        def change(rng: np.random.Generator) -> list[Step]:
            return [gend_augmentation, *(augment(rng) if self.recipe.augment else [])]

        needs, order = replace(self.needs, clean=False), self.order(train, count, rng)
        return train.batches(needs, self.recipe.batch, order, change, int(rng.integers(2**31)))

    def order(self, train: Crops, count: int, rng: np.random.Generator) -> np.ndarray:
        return paired(super().order(train, count, rng), train.rows, rng)

    def lr_factor(self, done: float) -> float:
        cycles = math.ceil(self.recipe.epochs / CYCLE_EPOCHS)
        return LAST_RATE + (1 - LAST_RATE) * super().lr_factor(done * cycles % 1)


def gend_augmentation(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Applies GenD's default augmentation to a square crop: affine, blur, colour, then JPEG. `loss` does the flip."""
    side = len(image)
    matrix = cv2.getRotationMatrix2D(((side - 1) / 2,) * 2, rng.uniform(-10, 10), rng.uniform(0.9, 1.1))
    matrix[:, 2] = matrix[:, 2] + (rng.uniform(-0.1, 0.1, 2) * side).round()
    image = cv2.warpAffine(image, matrix, (side, side), flags=cv2.INTER_NEAREST)  # As torchvision's RandomAffine.
    if rng.random() < 0.1:
        image = cv2.GaussianBlur(image, (7, 7), rng.uniform(0.1, 2))
    brightness, contrast = rng.uniform(0.9, 1.1, 2)
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).mean()
    image = cv2.addWeighted(image, brightness * contrast, image, 0, brightness * (1 - contrast) * grey)
    return jpeg(int(rng.integers(40, 101)), image, rng)
