"""A classifier of real crops against their own blends, trained with sharpness-aware SGD."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from timm.layers import DropPath
from torch import Tensor, nn
from torch.nn.functional import dropout

from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.models.backbones import TrunkClassifier
from detectors.models.sbi.pairs import with_blends
from detectors.recipes.sbi import Sbi

DROP_PATHS = ("drop_path", "drop_path1", "drop_path2")
"""The attributes through which timm's residual blocks apply stochastic depth."""
DECAY_SHARE = 0.25
"""The last share of training, over which the learning rate falls linearly to 0."""


class SbiDetector(TrunkClassifier[Sbi]):
    def __init__(self, recipe: Sbi) -> None:
        super().__init__(recipe)
        self.head = nn.Sequential(nn.Linear(self.trunk.net.head_hidden_size, 1), nn.Flatten(0))
        # Set here and not through `drop_path_rate`, which many timm models refuse as an argument.
        blocks = [block for block in self.trunk.modules() if any(hasattr(block, name) for name in DROP_PATHS)]
        for place, block in enumerate(blocks):
            for name in filter(partial(hasattr, block), DROP_PATHS):
                setattr(block, name, DropPath(recipe.stochastic_depth * place / len(blocks)))
        self._lacks_stochastic_depth = bool(recipe.stochastic_depth) and not blocks

    def forward(self, images: Tensor) -> Tensor:
        return self.head(dropout(self.trunk(images), self.recipe.dropout, self.training)).float()

    def draw(self, train: Crops, count: int, rng: np.random.Generator) -> Iterator[Batch]:
        return with_blends(train, self, self.recipe.batch, self.order(train, count // 2, rng), rng)

    def optimizer(self) -> torch.optim.Optimizer:
        return SharpnessAware(self.parameters(), self.recipe.lr, self.recipe.weight_decay, self.recipe.rho)

    def lr_factor(self, done: float) -> float:
        return min(1, (1 - done) / DECAY_SHARE)

    def notes(self) -> list[str]:
        note = f"it trained without stochastic depth, which timm's {self.recipe.backbone} lacks"
        return [note] if self._lacks_stochastic_depth else []


class SharpnessAware(torch.optim.SGD):
    """Sharpness-aware minimisation: SGD with the gradient taken after an ascent step of length `rho`."""

    def __init__(self, weights: Iterable[Tensor], lr: float, weight_decay: float, rho: float) -> None:
        super().__init__(weights, lr, momentum=0.9, weight_decay=weight_decay)
        self.rho = rho

    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        loss = closure()
        if self.rho:
            weights = [weight for weight in self.param_groups[0]["params"] if weight.grad is not None]
            scale = self.rho / (nn.utils.get_total_norm([weight.grad for weight in weights]) + 1e-12)
            before = [weight.data.clone() for weight in weights]
            for weight in weights:
                weight.data += scale * weight.grad
            closure()
            for weight, value in zip(weights, before, strict=True):
                weight.data.copy_(value)
        super().step()
        return loss
