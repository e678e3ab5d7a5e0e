"""GANomaly (Akcay et al. 2018), from anomalib: a crop is suspicious if its reconstruction has another code."""

from anomalib.models.image.ganomaly.loss import DiscriminatorLoss, GeneratorLoss
from anomalib.models.image.ganomaly.torch_model import GanomalyModel
from torch import Tensor

from detectors.data.batch import Batch
from detectors.models.baselines.base import Baseline, held
from detectors.recipes.baselines import Ganomaly


class GanomalyDetector(Baseline[Ganomaly]):
    networks = ("model.generator",)
    betas = (0.5, 0.999)

    def __init__(self, recipe: Ganomaly) -> None:
        super().__init__(recipe)
        self.model = GanomalyModel((recipe.size, recipe.size), 3, recipe.width, recipe.latent)

    def loss(self, batch: Batch) -> Tensor:
        """The two players' losses. Each reaches only its own weights, so one step serves both."""
        real, rebuilt, code, second_code = self.model(2 * batch.images - 1)
        judge = self.model.discriminator
        of_real = judge(real)[0]
        with held(judge):
            generator = GeneratorLoss()(code, second_code, real, rebuilt, of_real.detach(), judge(rebuilt)[0])
        return generator + DiscriminatorLoss()(of_real, judge(rebuilt.detach())[0])

    def score(self, batch: Batch) -> dict[str, Tensor]:
        return {"score": self.model(2 * batch.images - 1).pred_score}
