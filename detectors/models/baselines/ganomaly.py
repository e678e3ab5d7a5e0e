"""GANomaly (Akcay et al. 2018), from anomalib: the score compares the codes of a crop and its reconstruction."""

from anomalib.models.image.ganomaly.loss import DiscriminatorLoss, GeneratorLoss
from anomalib.models.image.ganomaly.torch_model import GanomalyModel
from torch import Tensor

from detectors.data.batch import Batch
from detectors.models.baselines.base import Baseline, frozen
from detectors.recipes.baselines import Ganomaly


class GanomalyDetector(Baseline[Ganomaly]):
    networks = ("model.generator",)
    betas = (0.5, 0.999)

    def __init__(self, recipe: Ganomaly) -> None:
        super().__init__(recipe)
        self.model = GanomalyModel((recipe.size, recipe.size), 3, recipe.width, recipe.latent)

    def loss(self, batch: Batch) -> Tensor:
        """Adds the generator's and discriminator's losses. Each has gradients for its own weights only."""
        real, rebuilt, code, second_code = self.model(2 * batch.images - 1)
        discriminator = self.model.discriminator
        real_output = discriminator(real)[0]
        with frozen(discriminator):
            fake_output = discriminator(rebuilt)[0]
        generator = GeneratorLoss()(code, second_code, real, rebuilt, real_output.detach(), fake_output)
        return generator + DiscriminatorLoss()(real_output, discriminator(rebuilt.detach())[0])

    def score(self, batch: Batch) -> dict[str, Tensor]:
        return {"score": self.model(2 * batch.images - 1).pred_score}
