"""Normalising flows over ImageNet features, from anomalib: the score comes from a crop's least likely position."""

import torch
from anomalib.models.image.cflow.torch_model import CflowModel
from anomalib.models.image.cflow.utils import get_logp, positional_encoding_2d
from anomalib.models.image.fastflow.loss import FastflowLoss
from anomalib.models.image.fastflow.torch_model import FastflowModel
from torch import Tensor
from torch.nn.functional import interpolate, logsigmoid

from detectors.data.batch import Batch
from detectors.models.baselines.base import PretrainedBaseline, as_imagenet
from detectors.recipes.baselines import CFlow, FastFlow


class FastFlowDetector(PretrainedBaseline[FastFlow]):
    """Yu et al. 2021."""

    networks = ("model.feature_extractor",)
    teacher = "feature_extractor"

    def create(self, pretrained: bool) -> FastflowModel:
        return FastflowModel((self.recipe.size, self.recipe.size), self.recipe.backbone, pretrained, self.recipe.depth)

    def loss(self, batch: Batch) -> Tensor:
        return FastflowLoss()(*self.model(as_imagenet(batch.images)))


class CFlowDetector(PretrainedBaseline[CFlow]):
    """Gudovskiy et al. 2022. anomalib's `forward` scales by the batch's maximum, so its parts are called here."""

    networks = ("model.encoder.feature_extractor",)
    teacher = "encoder"
    model: CflowModel

    def create(self, pretrained: bool) -> CflowModel:
        layers = ["layer2", "layer3", "layer4"]
        return CflowModel(self.recipe.backbone, layers, pretrained, coupling_blocks=self.recipe.depth)

    def forward(self, images: Tensor) -> list[Tensor]:
        """Returns each layer's (B, 1, H, W) log-likelihoods per channel of the features, given their positions."""
        maps = []
        for features, flow in zip(self.model.encoder(as_imagenet(images)).values(), self.model.decoders, strict=True):
            count, channels, height, width = features.shape
            positions = positional_encoding_2d(self.model.condition_vector, height, width).to(features)
            code, jacobian = flow(features.movedim(1, -1).flatten(0, 2), [positions.flatten(1).T.repeat(count, 1)])
            maps.append((get_logp(channels, code, jacobian) / channels).view(count, 1, height, width))
        return maps

    def loss(self, batch: Batch) -> Tensor:
        return torch.stack([-logsigmoid(likelihood).mean() for likelihood in self(batch.images)]).mean()

    def score(self, batch: Batch) -> dict[str, Tensor]:
        maps = self(batch.images)
        enlarged = [interpolate(each, maps[0].shape[-2:], mode="bilinear", align_corners=True) for each in maps]
        return {"score": -torch.stack(enlarged).sum(0).amin((1, 2, 3))}
