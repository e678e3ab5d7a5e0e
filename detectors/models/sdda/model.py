"""SDDA: one encoder over a crop's pixels and its spectrum, trained on real crops alone.

Our copy of the paper lacks its equations. The equation numbers below are the paper's; their exact forms are ours.
"""

from copy import deepcopy
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from detectors.base import Detector
from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.models.hypersphere import centre_of, update_batch_norm
from detectors.models.sdda.descriptors import NAMES, descriptors
from detectors.models.sdda.spectrum import amplitude
from detectors.recipes.sdda import Sdda

WIDTHS = (3, 56, 64, 112, 136)
EMBEDDING = 8
MOMENTUM = 0.1
DIAGNOSTIC_CROPS = 64
COLLAPSED = 0.01
"""The embedding or a descriptor has collapsed when its standard deviation falls below this share of the initial one."""


class SddaDetector(Detector[Sdda]):
    """The encoder has no biases and no affine normalisation: either would let it map every crop to the centre."""

    networks = ("",)
    half_precision = False  # Training pulls the embeddings together, until bfloat16's rounding would hide their spread.
    low: Tensor
    high: Tensor
    centre: Tensor
    mean: Tensor
    deviation: Tensor
    first_spread: Tensor

    def __init__(self, recipe: Sdda) -> None:
        super().__init__(recipe)
        self.layers = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(before, after, 3, stride=2 if number else 1, padding=1, bias=False),
                nn.BatchNorm2d(after, affine=False),
                nn.LeakyReLU(0.2, inplace=True),
            )
            for number, (before, after) in enumerate(pairwise(WIDTHS))
        )
        self.frozen = deepcopy(self.layers).requires_grad_(False) if recipe.targets == "frozen" else None
        self.project = nn.Linear(WIDTHS[-1], EMBEDDING, bias=False)
        self.dual = recipe.without != "frequency"
        self.used = [number for number, name in enumerate(NAMES) if name != recipe.without]
        joint = EMBEDDING * (2 if self.dual else 1)
        self.head = nn.Sequential(
            nn.Linear(joint, 64), nn.LeakyReLU(0.2), nn.Linear(64, 32), nn.LeakyReLU(0.2), nn.Linear(32, len(self.used))
        )
        side = recipe.size if recipe.spectrum == "standard" else 1
        self.register_buffer("low", torch.zeros(3, side, side))
        self.register_buffer("high", torch.ones(3, side, side))
        self.register_buffer("centre", torch.zeros(joint))
        self.register_buffer("mean", torch.zeros(len(self.used)))
        self.register_buffer("deviation", torch.ones(len(self.used)))
        self.register_buffer("first_spread", torch.zeros(1 + len(self.used)))
        self._spreads: dict[str, float] = {}

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Maps (B, 3, size, size) images to the joint embedding z, (B, 16), and the raw descriptors, (B, 4)."""
        # One batch for both domains: separate passes would be normalised differently in training and in scoring.
        x = torch.cat([images, (amplitude(images) - self.low) / (self.high - self.low)]) if self.dual else images
        maps = _maps(self.layers, x)
        z = self.project(maps[-1].mean((2, 3))).float()  # (1)
        # (9) the targets carry no gradient, or the encoder would learn to flatten them
        maps = [features.detach() for features in maps] if self.frozen is None else _maps(self.frozen, x)
        count = images.shape[0]
        spatial = [features[:count] for features in maps]
        frequency = [features[count:] if self.dual else torch.zeros_like(features) for features in maps]
        joint = torch.cat([z[:count], z[count:]], dim=1) if self.dual else z  # (10)
        return joint, descriptors(spatial, frequency)[:, self.used]

    def embed(self, images: Tensor) -> Tensor:
        return self(images)[0]

    def loss(self, batch: Batch) -> Tensor:
        z, raw = self(batch.images)
        self.mean.lerp_(raw.mean(0), MOMENTUM)
        self.deviation.lerp_(raw.std(0), MOMENTUM)
        distance, errors = self._terms(z, raw)
        align = (z[:, :EMBEDDING] - z[:, EMBEDDING:]).square().sum(1).mean() if self.dual else 0  # (13)
        prediction, compactness = errors.sum(1).mean(), distance.mean()  # (12, 15)
        return self.recipe.alpha * prediction + (1 - self.recipe.alpha) * (align + compactness)  # (16)

    def score(self, batch: Batch) -> dict[str, Tensor]:
        distance, errors = self._terms(*self(batch.images))
        error = errors.sum(1)
        return {"score": distance + error, "distance": distance, "prediction_error": error}  # (17)

    def terms(self, images: Tensor) -> dict[str, Tensor]:
        """Returns the terms that add up to the score: the distance, and each descriptor's prediction error."""
        distance, errors = self._terms(*self(images))
        return {"distance": distance} | {NAMES[number]: errors[:, place] for place, number in enumerate(self.used)}

    @torch.no_grad()
    def prepare(self, train: Crops) -> None:
        sample = self.sample(train)
        if self.dual:
            self._scale_spectra(sample)
        update_batch_norm(self, sample)
        if self.frozen is not None:
            self.frozen.load_state_dict(self.layers.state_dict())
        self.centre.copy_(centre_of(self._calibrate(sample)))  # (14) fixed from here on

    def finish(self, train: Crops) -> None:
        self._calibrate(self.sample(train))

    def diagnostics(self, reals: Crops) -> dict[str, float]:
        """Returns the spread of the embedding and of the least varied descriptor, as shares of their initial spread."""
        z, raw = self._outputs(reals.at_most(DIAGNOSTIC_CROPS))
        spreads = torch.cat([z.std(0, correction=0).mean()[None], raw.std(0, correction=0)])
        if not self.first_spread.any():
            self.first_spread.copy_(spreads)
        shares = spreads / self.first_spread
        self._spreads = dict(
            zip(("embedding", "descriptors"), (shares[0].item(), shares[1:].min().item()), strict=True)
        )
        return {f"{name}_spread": share for name, share in self._spreads.items() if np.isfinite(share)}

    def notes(self) -> list[str]:
        flat = [name for name, share in self._spreads.items() if share < COLLAPSED]
        return [f"it collapsed: the spread of its {name} fell below {COLLAPSED:.0%} of the first" for name in flat]

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.recipe.lr, weight_decay=self.recipe.weight_decay, fused=True)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.frozen is not None:
            self.frozen.eval()
        return self

    def _terms(self, z: Tensor, raw: Tensor) -> tuple[Tensor, Tensor]:
        targets = (raw - self.mean) / (self.deviation + 1e-6)  # (9)
        return (z - self.centre).square().sum(1), (self.head(z).float() - targets).square()  # (11)

    def _scale_spectra(self, train: Crops) -> None:
        spectra = (amplitude(batch.images) for batch in self.read(train))
        if self.recipe.spectrum == "range":
            extremes = torch.stack([torch.stack([s.amin((0, 2, 3)), s.amax((0, 2, 3))]) for s in spectra])
            low, high = extremes[:, 0].amin(0).view(3, 1, 1), extremes[:, 1].amax(0).view(3, 1, 1)
        else:  # Two deviations either side of the mean span [0, 1], as the pixels do.
            mean, square = sum(torch.stack([s.sum(0), s.square().sum(0)]) for s in spectra) / len(train)  # type: ignore[misc]
            deviation = (square - mean.square()).clamp(min=1e-4).sqrt()
            low, high = mean - 2 * deviation, mean + 2 * deviation
        self.low.copy_(low)
        self.high.copy_(high)

    def _calibrate(self, train: Crops) -> Tensor:
        """Sets the descriptors' mean and deviation from the training crops, and returns their embeddings."""
        z, raw = self._outputs(train)
        self.mean.copy_(raw.mean(0))
        self.deviation.copy_(raw.std(0, correction=0))
        return z

    @torch.no_grad()
    def _outputs(self, crops: Crops) -> tuple[Tensor, Tensor]:
        self.eval()
        z, raw = (torch.cat(parts) for parts in zip(*(self(batch.images) for batch in self.read(crops)), strict=True))
        return z, raw


def _maps(layers: nn.ModuleList, x: Tensor) -> list[Tensor]:
    """Returns the outputs of layers 2, 3 and 4."""
    outputs = []
    for layer in layers:
        x = layer(x)
        outputs.append(x)
    return outputs[1:]
