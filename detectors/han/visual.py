"""Han's visual branch: an ImageNet trunk, squeeze-and-excitation, and a small head."""

import math
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as bce

from detectors.backbones import create_trunk
from detectors.base import Detector
from detectors.crops import Batch
from detectors.pgd import pgd
from detectors.recipes.han_visual import HanVisual

HIDDEN = 768
EPSILON, STEP, STEPS = 2 / 255, 1 / 255, 3


class VisualDetector(Detector[HanVisual]):
    mean: Tensor
    deviation: Tensor

    def __init__(self, recipe: HanVisual) -> None:
        super().__init__(recipe)
        self.trunk = create_trunk(recipe.backbone, recipe.size, pretrained=False)
        width, config = self.trunk.num_features, self.trunk.pretrained_cfg
        self.register_buffer("mean", torch.tensor(config["mean"]).view(3, 1, 1))
        self.register_buffer("deviation", torch.tensor(config["std"]).view(3, 1, 1))
        self.excite = nn.Sequential(nn.Linear(width, width // 4), nn.ReLU(), nn.Linear(width // 4, width), nn.Sigmoid())
        self.hidden = nn.Sequential(nn.Linear(width, HIDDEN), nn.SiLU())
        self.head = nn.Sequential(nn.Dropout(0.3), nn.Linear(HIDDEN, 1))

    def forward(self, images: Tensor) -> Tensor:
        """(B, 3, size, size) in [0, 1] to (B,) logits."""
        maps = self.trunk.forward_features((images - self.mean) / self.deviation)
        channels_first = maps.ndim == 4 and getattr(self.trunk, "output_fmt", "NCHW") == "NCHW"
        squeezed = maps.mean((2, 3)) if channels_first else maps.flatten(1, -2).mean(1)  # s = GAP(U)
        excited = squeezed * self.excite(squeezed)  # GAP(U · σ(W₂ ReLU(W₁ s))), as the gate is the same everywhere
        return self.head(self.hidden(excited)).squeeze(1).float()

    def score(self, batch: Batch) -> dict[str, Tensor]:
        return {"score": self(batch.images).double().sigmoid()}  # In float32, confident scores would tie at 1.

    def loss(self, batch: Batch) -> Tensor:
        flip = torch.rand(len(batch.labels), 1, 1, 1, device=self.device) < 0.5
        images, clean = (torch.where(flip, x.flip(3), x) for x in (batch.images, batch.clean))
        if not self.recipe.adversarial_weight:
            return bce(self(images), batch.labels)
        self.eval()
        attacked = pgd(lambda x: bce(self(x), batch.labels), clean, EPSILON, STEP, STEPS)
        self.train()
        plain, adversarial = self(torch.cat([images, attacked])).chunk(2)
        # L = BCE(f(T(x)), y) + λ·BCE(f(x_adv), y)
        return bce(plain, batch.labels) + self.recipe.adversarial_weight * bce(adversarial, batch.labels)

    def load_pretrained(self) -> None:
        if self.recipe.pretrained:
            self.trunk.load_state_dict(create_trunk(self.recipe.backbone, self.recipe.size, True).state_dict())

    def optimizer(self) -> torch.optim.Optimizer:
        recipe = self.recipe
        added = [weight for name, weight in self.named_parameters() if not name.startswith("trunk.")]
        groups = [{"params": self.trunk.parameters(), "lr": recipe.trunk_lr or recipe.lr}, {"params": added}]
        return torch.optim.AdamW(groups, recipe.lr, weight_decay=recipe.weight_decay, fused=True)

    def lr_factor(self, done: float) -> float:
        return (1 + math.cos(math.pi * done)) / 2

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.recipe.freeze_statistics:
            for module in self.modules():
                if isinstance(module, nn.BatchNorm2d):
                    module.eval()
        return self
