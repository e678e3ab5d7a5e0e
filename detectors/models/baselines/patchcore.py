"""PatchCore (Roth et al. 2022), from anomalib: the score is the largest distance of a patch from real patches."""

import io
from contextlib import redirect_stderr

import torch
from anomalib.models.image.patchcore.torch_model import PatchcoreModel
from torch import Tensor

from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.models.baselines.base import PretrainedBaseline, as_imagenet
from detectors.recipes.baselines import PatchCore

NEIGHBOURS = 9


class PatchCoreDetector(PretrainedBaseline[PatchCore]):
    networks = ("model.feature_extractor.feature_extractor",)
    teacher = "feature_extractor"
    model: PatchcoreModel

    def create(self, pretrained: bool) -> PatchcoreModel:
        model = PatchcoreModel(["layer2", "layer3"], self.recipe.backbone, pretrained, NEIGHBOURS)
        # The score needs no blurred map.
        model.anomaly_map_generator.forward = lambda patches, size: patches
        return model

    def loss(self, batch: Batch) -> Tensor:
        raise NotImplementedError("PatchCore has no epochs")

    def embed(self, images: Tensor) -> Tensor:
        return self.model.generate_embedding(self.model.feature_extractor(as_imagenet(images))).mean((2, 3))

    @torch.no_grad()
    def prepare(self, train: Crops) -> None:
        self.train()
        patches = sum(len(self.model(as_imagenet(batch.images))) for batch in self.read(self.sample(train)))
        with redirect_stderr(io.StringIO()):  # anomalib's own progress bar
            self.model.subsample_embedding(min(1, max(self.recipe.coreset, (NEIGHBOURS + 1) / patches)))
