"""Reverse Distillation (Deng and Li 2022), from anomalib: a student that knows only real crops fails on others."""

from anomalib.models.image.reverse_distillation.anomaly_map import AnomalyMapGenerationMode
from anomalib.models.image.reverse_distillation.loss import ReverseDistillationLoss
from anomalib.models.image.reverse_distillation.torch_model import ReverseDistillationModel
from torch import Tensor

from detectors.data.batch import Batch
from detectors.models.baselines.base import PretrainedBaseline, as_imagenet
from detectors.recipes.baselines import ReverseDistillation


class DistillationDetector(PretrainedBaseline[ReverseDistillation]):
    networks = ("model.encoder.feature_extractor", "model.decoder")
    teacher = "encoder"
    betas = (0.5, 0.99)

    def create(self, pretrained: bool) -> ReverseDistillationModel:
        size, layers = (self.recipe.size, self.recipe.size), ["layer1", "layer2", "layer3"]
        return ReverseDistillationModel(self.recipe.backbone, size, layers, AnomalyMapGenerationMode.ADD, pretrained)

    def loss(self, batch: Batch) -> Tensor:
        teacher, student = ([layer.contiguous() for layer in each] for each in self.model(as_imagenet(batch.images)))
        return ReverseDistillationLoss()(teacher, student)
