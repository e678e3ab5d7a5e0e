"""AE-CNN: the score is the reconstruction error of an autoencoder trained on real crops."""

from torch import Tensor, nn

from detectors.data.batch import Batch
from detectors.models.baselines.base import Baseline
from detectors.models.baselines.layers import downsampling, upsampling
from detectors.recipes.baselines import AeCnn


class AutoencoderDetector(Baseline[AeCnn]):
    networks = ("",)

    def __init__(self, recipe: AeCnn) -> None:
        super().__init__(recipe)
        widths, side = [recipe.width * factor for factor in (1, 2, 4, 8, 8)], recipe.size // 32
        self.encoder = nn.Sequential(
            downsampling([3, *widths]), nn.Flatten(), nn.Linear(widths[-1] * side**2, recipe.latent)
        )
        self.decoder = upsampling(recipe.latent, side, widths[::-1])

    def forward(self, images: Tensor) -> Tensor:
        """Returns each crop's mean squared reconstruction error, (B,)."""
        return (self.decoder(self.encoder(images)) - images).square().mean((1, 2, 3))

    def loss(self, batch: Batch) -> Tensor:
        return self(batch.images).mean()

    def score(self, batch: Batch) -> dict[str, Tensor]:
        return {"score": self(batch.images)}
