"""AnoGAN (Schlegl et al. 2017): the score is a crop's distance from the nearest image of a DCGAN trained on reals."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from detectors.data.batch import Batch
from detectors.models.baselines.base import Baseline, frozen
from detectors.models.baselines.layers import downsampling, upsampling
from detectors.recipes.baselines import AnoGan

FEATURE_WEIGHT, SEARCH_RATE = 0.1, 0.01


class AnoGanDetector(Baseline[AnoGan]):
    betas = (0.5, 0.999)
    start: Tensor

    def __init__(self, recipe: AnoGan) -> None:
        super().__init__(recipe)
        widths = [recipe.width * min(2**step, 8) for step in range(int(math.log2(recipe.size)) - 2)]
        self.generator = upsampling(recipe.latent, 4, widths[::-1])
        features = nn.Sequential(
            nn.Conv2d(3, widths[0], 4, 2, 1), nn.LeakyReLU(0.2), downsampling(widths), nn.Flatten()
        )
        self.discriminator = nn.Sequential(features, nn.Linear(widths[-1] * 16, 1))
        # Every latent search has the same start, so that a crop's score does not depend on its batch.
        self.register_buffer("start", torch.randn(recipe.latent))

    def loss(self, batch: Batch) -> Tensor:
        """Adds the generator's and discriminator's losses. Each has gradients for its own weights only."""
        generated = self.generator(torch.randn(len(batch.images), self.recipe.latent, device=self.device))
        with frozen(self.discriminator):
            generator_loss = softplus(-self.discriminator(generated)).mean()
        discriminator_loss = softplus(-self.discriminator(batch.images)) + softplus(
            self.discriminator(generated.detach())
        )
        return generator_loss + discriminator_loss.mean()

    def score(self, batch: Batch) -> dict[str, Tensor]:
        features = self.discriminator[0]
        wanted = features(batch.images).detach()

        def residuals(code: Tensor) -> dict[str, Tensor]:
            generated = self.generator(code)
            pixel, feature = (
                (generated - batch.images).abs().mean((1, 2, 3)),
                (features(generated) - wanted).abs().mean(1),
            )
            return {"score": torch.lerp(pixel, feature, FEATURE_WEIGHT), "pixels": pixel, "features": feature}

        code = self.start.repeat(len(wanted), 1).requires_grad_()
        search = torch.optim.Adam([code], SEARCH_RATE)
        with torch.enable_grad(), frozen(self):
            for _ in range(self.recipe.search_steps):
                search.zero_grad()
                residuals(code)["score"].sum().backward()
                search.step()
        return residuals(code.detach())
