"""SDDA: one encoder over a crop's pixels and its spectrum, trained on real crops alone.

The paper's equations are not in our copy. Their numbers are its own, and their exact forms are ours.
"""

from itertools import islice, pairwise

import numpy as np
import torch
from torch import Tensor, nn

from detectors.base import Detector
from detectors.batch import Batch
from detectors.crops import Crops
from detectors.recipes.sdda import Sdda
from detectors.sdda.descriptors import NAMES, descriptors

WIDTHS = (3, 56, 64, 112, 136)
EMBEDDING = 8
MOMENTUM = 0.1
WARM_UP_BATCHES = 30


class SddaDetector(Detector[Sdda]):
    """No bias and no affine normalisation in the encoder: either would let it map every crop to the centre."""

    low: Tensor
    high: Tensor
    centre: Tensor
    mean: Tensor
    deviation: Tensor

    def __init__(self, recipe: Sdda) -> None:
        super().__init__(recipe)
        self.layers = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(before, after, 3, stride=2 if number else 1, padding=1, bias=False),
                nn.BatchNorm2d(after, affine=False),
                nn.LeakyReLU(0.2, inplace=True),
            )
            for number, (before, after) in enumerate(pairwise(WIDTHS))
        )
        self.project = nn.Linear(WIDTHS[-1], EMBEDDING, bias=False)
        self.dual = recipe.without != "frequency"
        self.used = [number for number, name in enumerate(NAMES) if name != recipe.without]
        joint = EMBEDDING * (2 if self.dual else 1)
        self.head = nn.Sequential(
            nn.Linear(joint, 64), nn.LeakyReLU(0.2), nn.Linear(64, 32), nn.LeakyReLU(0.2), nn.Linear(32, len(self.used))
        )
        self.register_buffer("low", torch.zeros(3, 1, 1))
        self.register_buffer("high", torch.ones(3, 1, 1))
        self.register_buffer("centre", torch.zeros(joint))
        self.register_buffer("mean", torch.zeros(len(self.used)))
        self.register_buffer("deviation", torch.ones(len(self.used)))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """(B, 3, size, size) to the joint embedding z, (B, 16), and the raw descriptors, (B, 4)."""
        # One batch for both domains: separate passes would be normalised differently in training and in scoring.
        x = torch.cat([images, (amplitude(images) - self.low) / (self.high - self.low)]) if self.dual else images
        x = x.contiguous(memory_format=torch.channels_last)
        maps = []
        for layer in self.layers:
            x = layer(x)
            maps.append(x.detach())  # (9) the targets carry no gradient, or the encoder would learn to flatten them
        z = self.project(x.mean((2, 3))).float()  # (1)
        count = len(images)
        spatial = [features[:count] for features in maps[1:]]
        frequency = [features[count:] if self.dual else torch.zeros_like(features) for features in maps[1:]]
        return torch.cat(z.split(count), dim=1), descriptors(spatial, frequency)[:, self.used]  # (10)

    def loss(self, batch: Batch) -> Tensor:
        z, raw = self(batch.images)
        self.mean.lerp_(raw.mean(0), MOMENTUM)
        self.deviation.lerp_(raw.std(0), MOMENTUM)
        distance, error = self._terms(z, raw)
        align = (z[:, :EMBEDDING] - z[:, EMBEDDING:]).square().sum(1).mean() if self.dual else 0  # (13)
        return self.recipe.alpha * error.mean() + (1 - self.recipe.alpha) * (align + distance.mean())  # (12, 15, 16)

    def score(self, batch: Batch) -> dict[str, Tensor]:
        distance, error = self._terms(*self(batch.images))
        return {"score": distance + error, "distance": distance, "prediction_error": error}  # (17)

    @torch.no_grad()
    def prepare(self, train: Crops) -> None:
        if self.dual:
            spectra = (amplitude(batch.images) for batch in self.read(train))
            extremes = torch.stack([torch.stack([s.amin((0, 2, 3)), s.amax((0, 2, 3))]) for s in spectra])
            self.low.copy_(extremes[:, 0].amin(0).view(3, 1, 1))
            self.high.copy_(extremes[:, 1].amax(0).view(3, 1, 1))
        # Crops are stored clip by clip, so batches in that order would give the statistics of one face.
        shuffled = train.batches(self.recipe.size, self.recipe.batch, np.random.default_rng(0).permutation(len(train)))
        torch.optim.swa_utils.update_bn((b.images for b in islice(shuffled, WARM_UP_BATCHES)), self, self.device)
        centre = self._calibrate(train).mean(0)  # (14) fixed from here on
        self.centre.copy_(torch.where(centre.abs() < 0.1, torch.where(centre < 0, -0.1, 0.1), centre))

    def finish(self, train: Crops) -> None:
        self._calibrate(train)

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.recipe.lr, weight_decay=self.recipe.weight_decay, fused=True)

    def _terms(self, z: Tensor, raw: Tensor) -> tuple[Tensor, Tensor]:
        targets = (raw - self.mean) / (self.deviation + 1e-6)  # (9)
        return (z - self.centre).square().sum(1), (self.head(z).float() - targets).square().sum(1)  # (11)

    @torch.no_grad()
    def _calibrate(self, train: Crops) -> Tensor:
        """Sets the descriptors' mean and deviation from the training crops, and returns their embeddings."""
        self.eval()
        z, raw = (torch.cat(parts) for parts in zip(*(self(batch.images) for batch in self.read(train)), strict=True))
        self.mean.copy_(raw.mean(0))
        self.deviation.copy_(raw.std(0, correction=0))
        return z


def amplitude(images: Tensor) -> Tensor:
    """Each channel's log amplitude spectrum, with the lowest frequency in the middle."""
    return torch.fft.fftshift(torch.fft.fft2(images.float()), dim=(-2, -1)).abs().log1p()
