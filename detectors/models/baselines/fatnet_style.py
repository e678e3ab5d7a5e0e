"""A stand-in for FATNet, whose source we could not identify: joint attention over patches of pixels and spectrum."""

import torch
from timm.models.vision_transformer import Block
from torch import Tensor, nn

from detectors.models.baselines.base import BlendingClassifier
from detectors.models.sdda.spectrum import amplitude
from detectors.recipes.baselines import FatnetStyle

PATCH, HEADS = 16, 3


class FatnetStyleDetector(BlendingClassifier[FatnetStyle]):
    def __init__(self, recipe: FatnetStyle) -> None:
        super().__init__(recipe)
        width, patches = recipe.width, (recipe.size // PATCH) ** 2
        self.pixels, self.spectrum = (nn.Conv2d(3, width, PATCH, PATCH) for _ in range(2))
        self.places, self.domains, self.token = (
            nn.Parameter(torch.randn(*shape, width) * 0.02) for shape in ((patches,), (2, 1), (1, 1))
        )
        self.blocks = nn.Sequential(*(Block(width, HEADS, qkv_bias=True) for _ in range(recipe.depth)))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1), nn.Flatten(0))

    def forward(self, images: Tensor) -> Tensor:
        domains = self.pixels(2 * images - 1), self.spectrum(amplitude(images) / 2 - 1)
        tokens = [maps.flatten(2).transpose(1, 2) + self.places + self.domains[n] for n, maps in enumerate(domains)]
        return self.head(self.blocks(torch.cat([self.token.expand(images.shape[0], -1, -1), *tokens], 1))[:, 0]).float()

    def heat_layer(self) -> nn.Module:
        return self.pixels

    def notes(self) -> list[str]:
        return ["it is our stand-in for FATNet, whose source we could not identify"]
