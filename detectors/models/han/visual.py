"""Han's visual branch: an ImageNet trunk, squeeze-and-excitation, and a small head."""

from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as bce

from detectors.classifier import flipped
from detectors.data.batch import Batch
from detectors.engine.attacks import pgd
from detectors.models.backbones import TrunkClassifier
from detectors.recipes.han import HanVisual

HIDDEN = 768
EPSILON, STEP, STEPS = 2 / 255, 1 / 255, 3


class VisualDetector(TrunkClassifier[HanVisual]):
    def __init__(self, recipe: HanVisual) -> None:
        super().__init__(recipe, averaged=True)
        width = self.trunk.net.num_features
        self.excite = nn.Sequential(nn.Linear(width, width // 4), nn.ReLU(), nn.Linear(width // 4, width), nn.Sigmoid())
        self.hidden = nn.Sequential(nn.Linear(width, HIDDEN), nn.SiLU())
        self.head = nn.Sequential(nn.Dropout(0.3), nn.Linear(HIDDEN, 1), nn.Flatten(0))

    def embed(self, images: Tensor) -> Tensor:
        """Maps (B, 3, size, size) images in [0, 1] to h_v, (B, 768)."""
        squeezed = self.trunk(images)  # s = GAP(U)
        return self.hidden(squeezed * self.excite(squeezed))  # GAP(U · σ(W₂ ReLU(W₁ s))): one gate for all positions

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.embed(images)).float()

    def loss(self, batch: Batch) -> Tensor:
        images = flipped(batch.images)
        if not self.recipe.adversarial_weight:
            return self.plain_loss(self.embed(images), batch)
        clean = flipped(batch.clean)
        self.eval()
        attacked = pgd(lambda x: bce(self(x), batch.labels), [clean], [torch.rand_like(clean)], EPSILON, STEP, STEPS)
        self.train()
        plain, adversarial = self.embed(torch.cat([images, *attacked])).chunk(2)
        # L = BCE(f(T(x)), y) + λ·BCE(f(x_adv), y)
        robustness = bce(self.head(adversarial).float(), batch.labels)
        return self.plain_loss(plain, batch) + self.recipe.adversarial_weight * robustness

    def plain_loss(self, hidden: Tensor, batch: Batch) -> Tensor:
        return bce(self.head(hidden).float(), batch.labels)

    def optimizer(self) -> torch.optim.Optimizer:
        recipe = self.recipe
        added = [w for name, w in self.named_parameters() if w.requires_grad and not name.startswith("trunk.")]
        trunk: dict[str, Any] = {"params": self.trunk.parameters(), "lr": recipe.trunk_lr or recipe.lr}
        return torch.optim.AdamW([trunk, {"params": added}], recipe.lr, weight_decay=recipe.weight_decay, fused=True)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.recipe.freeze_statistics:
            for module in self.trunk.modules():
                if isinstance(module, nn.BatchNorm2d):
                    module.eval()
        return self
