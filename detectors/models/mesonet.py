"""Meso-4 (Afchar et al. 2018): four small convolutions, trained on squared error."""

from torch import Tensor, nn

from detectors.classifier import Classifier, flipped
from detectors.data.batch import Batch
from detectors.recipes.mesonet import MesoNet

# channels in, channels out, kernel, pooling
BLOCKS = ((3, 8, 3, 2), (8, 8, 5, 2), (8, 16, 5, 2), (16, 16, 5, 4))


class MesoDetector(Classifier[MesoNet]):
    def __init__(self, recipe: MesoNet) -> None:
        super().__init__(recipe)
        blocks = [
            nn.Sequential(nn.Conv2d(a, b, kernel, padding="same"), nn.ReLU(), nn.BatchNorm2d(b), nn.MaxPool2d(pooling))
            for a, b, kernel, pooling in BLOCKS
        ]
        dense = nn.Linear(16 * (recipe.size // 32) ** 2, 16)
        head = [nn.Flatten(), nn.Dropout(0.5), dense, nn.LeakyReLU(0.1), nn.Dropout(0.5), nn.Linear(16, 1)]
        self.layers = nn.Sequential(*blocks, *head)

    def forward(self, images: Tensor) -> Tensor:
        return self.layers(images)[:, 0].float()

    def loss(self, batch: Batch) -> Tensor:
        return (self(flipped(batch.images)).sigmoid() - batch.labels).square().mean()
