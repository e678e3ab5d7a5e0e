"""DeepSVDD (Ruff et al. 2018): the score is the squared distance of a crop's embedding from a fixed centre."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss
from torch.optim.swa_utils import update_bn

from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.models.baselines.base import Baseline
from detectors.models.baselines.layers import upsampling
from detectors.models.hypersphere import centre_of, warm_up_images
from detectors.recipes.baselines import DeepSvdd

WARM_UP_RATE = 1e-3


class DeepSvddDetector(Baseline[DeepSvdd]):
    """The encoder has no biases and no affine normalisation: either would let it map every crop to the centre."""

    networks = ("",)
    centre: Tensor

    def __init__(self, recipe: DeepSvdd) -> None:
        super().__init__(recipe)
        self.widths = [recipe.width * factor for factor in (1, 2, 4)]
        blocks = [
            nn.Sequential(
                nn.Conv2d(a, b, 5, padding=2, bias=False),
                nn.BatchNorm2d(b, affine=False),
                nn.LeakyReLU(),
                nn.MaxPool2d(2),
            )
            for a, b in pairwise([3, *self.widths])
        ]
        project = nn.Linear(self.widths[-1] * 16, recipe.latent, bias=False)
        self.encoder = nn.Sequential(*blocks, nn.AvgPool2d(recipe.size // 32), nn.Flatten(), project)
        self.register_buffer("centre", torch.zeros(recipe.latent))

    def forward(self, images: Tensor) -> Tensor:
        """Returns φ(x), (B, latent)."""
        return self.encoder(images)

    def embed(self, images: Tensor) -> Tensor:
        return self(images)

    def loss(self, batch: Batch) -> Tensor:
        return self.score(batch)["score"].mean()

    def score(self, batch: Batch) -> dict[str, Tensor]:
        return {"score": (self(batch.images) - self.centre).square().sum(1)}  # ‖φ(x) − c‖²

    def prepare(self, train: Crops) -> None:
        self._warm_up(train)
        sample = self.sample(train)
        update_bn(warm_up_images(self, sample), self)
        self.eval()
        with torch.no_grad():
            self.centre.copy_(centre_of(torch.cat([self(batch.images) for batch in self.read(sample)])))

    def _warm_up(self, train: Crops) -> None:
        """Pretrains the encoder inside an autoencoder, and then discards the decoder."""
        recipe, rng = self.recipe, np.random.default_rng(torch.initial_seed())
        autoencoder = nn.Sequential(self.encoder, upsampling(recipe.latent, recipe.size // 8, self.widths[::-1])).to(
            self.device
        )
        optimizer = torch.optim.Adam(autoencoder.train().parameters(), WARM_UP_RATE)
        for batch in self.draw(train, recipe.warm_up_steps * recipe.batch, rng):
            optimizer.zero_grad()
            mse_loss(autoencoder(batch.images), batch.images).backward()
            optimizer.step()
