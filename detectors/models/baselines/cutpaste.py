"""CutPaste (Li et al. 2021): learns features by detecting pasted patches, then fits a Gaussian to real crops."""

import math

import torch
from sklearn.covariance import LedoitWolf
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from detectors.base import Detector, cosine
from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.models.backbones import Trunk
from detectors.recipes.baselines import CutPaste


class CutPasteDetector(Detector[CutPaste]):
    networks = ("trunk",)
    mean: Tensor
    precision: Tensor

    def __init__(self, recipe: CutPaste) -> None:
        super().__init__(recipe)
        self.trunk = Trunk(recipe.backbone, recipe.size, averaged=True)
        width = self.trunk.net.num_features
        self.head = nn.Sequential(nn.Linear(width, 512), nn.BatchNorm1d(512), nn.ReLU(), nn.Linear(512, 3))
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("precision", torch.eye(width))

    def load_pretrained(self) -> None:
        if self.recipe.pretrained:
            self.trunk.load_pretrained()

    def loss(self, batch: Batch) -> Tensor:
        """Returns the cross-entropy of telling apart untouched crops, crops with a patch and crops with a scar."""
        kinds = (torch.arange(len(batch.images)) + torch.randint(3, ())) % 3
        images = [
            _pasted(x, scar=kind == 2) if kind else x for x, kind in zip(batch.images, kinds.tolist(), strict=True)
        ]
        return cross_entropy(self.head(self.trunk(torch.stack(images))).float(), kinds.to(self.device))

    def score(self, batch: Batch) -> dict[str, Tensor]:
        gap = self.trunk(batch.images) - self.mean
        return {"score": ((gap @ self.precision) * gap).sum(1).clamp(min=0).sqrt()}  # Mahalanobis

    @torch.no_grad()
    def finish(self, train: Crops) -> None:
        self.eval()
        features = torch.cat([self.trunk(batch.images) for batch in self.read(self.sample(train))])
        fitted = LedoitWolf().fit(features.cpu().double().numpy())
        self.mean.copy_(torch.from_numpy(fitted.location_))
        self.precision.copy_(torch.from_numpy(fitted.precision_))

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), self.recipe.lr, momentum=0.9, weight_decay=self.recipe.weight_decay)

    def lr_factor(self, done: float) -> float:
        return cosine(done)


def _pasted(image: Tensor, scar: bool) -> Tensor:
    """Pastes a rectangle from elsewhere in the image: 2–15% of its area or, for a scar, a thin rotated strip."""

    def uniform(low: float, high: float) -> float:
        return low + (high - low) * float(torch.rand(()))

    side = image.shape[-1]
    if scar:
        width, height, angle = uniform(2, 16) / 256, uniform(10, 25) / 256, math.radians(uniform(-45, 45))
    else:
        area, aspect = uniform(0.02, 0.15), math.exp(uniform(math.log(0.3), math.log(3.3)))
        width, height, angle = math.sqrt(area * aspect), math.sqrt(area / aspect), 0.0
    steps = (torch.arange(side, device=image.device) + 0.5) / side
    x, y = steps - uniform(width / 2, 1 - width / 2), steps[:, None] - uniform(height / 2, 1 - height / 2)
    along, across = x * math.cos(angle) + y * math.sin(angle), y * math.cos(angle) - x * math.sin(angle)
    inside = (along.abs() <= max(width, 1 / side) / 2) & (across.abs() <= max(height, 1 / side) / 2)
    moved = image.roll(torch.randint(side, (2,)).tolist(), (1, 2))
    return torch.where(inside, (moved * uniform(0.9, 1.1)).clamp(0, 1), image)
