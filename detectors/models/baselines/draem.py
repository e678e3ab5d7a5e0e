"""DRAEM (Zavrtanik et al. 2021), from anomalib: one network removes a defect, and another finds what it changed."""

import torch
from anomalib.models.image.draem.loss import DraemLoss
from anomalib.models.image.draem.torch_model import DiscriminativeSubNetwork, DraemModel, ReconstructiveSubNetwork
from torch import Tensor

from detectors.data.batch import Batch
from detectors.models.baselines.base import Baseline
from detectors.models.baselines.defects import with_defects
from detectors.recipes.baselines import Draem


class DraemDetector(Baseline[Draem]):
    networks = ("model.reconstructive_subnetwork", "model.discriminative_subnetwork")

    def __init__(self, recipe: Draem) -> None:
        super().__init__(recipe)
        with torch.device("meta"):  # DraemModel has no width parameter, so its two networks are replaced.
            self.model = DraemModel()
        self.model.reconstructive_subnetwork = ReconstructiveSubNetwork(base_width=recipe.width)
        self.model.discriminative_subnetwork = DiscriminativeSubNetwork(6, 2, recipe.width // 2)

    def loss(self, batch: Batch) -> Tensor:
        defective, masks = with_defects(batch.images)
        restored, found = self.model(defective)
        return DraemLoss()(batch.images.contiguous(), restored.contiguous(), masks, found.contiguous())

    def score(self, batch: Batch) -> dict[str, Tensor]:
        return {"score": self.model(batch.images).pred_score}
