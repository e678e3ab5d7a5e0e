"""A classifier of the inner face at the crop's own resolution, where a redrawn mouth is softer than the eyes."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.data.sampling import paired
from detectors.models.backbones import TrunkClassifier
from detectors.models.sbi.pairs import with_blends
from detectors.models.talking.redrawing import degraded, redrawn
from detectors.recipes.talking import Mouth

TOP = 13 / 32


class MouthDetector(TrunkClassifier[Mouth]):
    def __init__(self, recipe: Mouth) -> None:
        side, top, left = recipe.size // 2, round(recipe.size * TOP), recipe.size // 4
        super().__init__(recipe, size=side)
        self.view = np.s_[..., top : top + side, left : left + side]
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(self.trunk.net.head_hidden_size, 1), nn.Flatten(0))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.trunk(self.shown(images))).float()

    def shown(self, images: Tensor) -> Tensor:
        return images[self.view]

    def draw(self, train: Crops, count: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Yields real crops paired with redrawn copies. With `true_fakes`, half of the pairs have a true fake."""
        recipe, reals, parts = self.recipe, train.reals(), 2 if self.recipe.true_fakes else 1
        order = self.order(reals, count // parts // 2, rng)
        streams = [with_blends(reals, self, recipe.batch // parts, order, rng, redrawn, degraded)]
        if recipe.true_fakes:
            order, seed = paired(self.order(train, count // 2, rng), train.rows, rng), int(rng.integers(2**31))
            streams.append(train.batches(self.needs, recipe.batch // 2, order, lambda rng: [degraded], seed))
        for batches in zip(*streams, strict=True):
            images = torch.cat([batch.images for batch in batches])
            yield Batch(images, images, torch.cat([batch.labels for batch in batches]))
