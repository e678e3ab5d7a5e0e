"""GenD's recipe: tunes only a pretrained encoder's LayerNorms, and a linear head on its L2-normalised class token."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as bce
from torch.nn.functional import normalize

from detectors.classifier import flipped
from detectors.data.batch import Batch
from detectors.data.crops import Crops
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

    def order(self, train: Crops, count: int, rng: np.random.Generator) -> np.ndarray:
        return paired(super().order(train, count, rng), train.rows, rng)

    def lr_factor(self, done: float) -> float:
        cycles = math.ceil(self.recipe.epochs / CYCLE_EPOCHS)
        return LAST_RATE + (1 - LAST_RATE) * super().lr_factor(done * cycles % 1)
