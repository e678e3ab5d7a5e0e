"""SDDA: one encoder over a crop's pixels and its spectrum, trained on real crops alone.

Our copy of the paper lacks its equations. The equation numbers below are the paper's; their exact forms are ours.
"""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import update_bn

from detectors.base import Detector
from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.models.hypersphere import centre_of, warm_up_images
from detectors.models.sdda.descriptors import NAMES, descriptors
from detectors.models.sdda.networks import WIDTHS, Encoder, FanLayers, TimmLayers
from detectors.models.sdda.spectrum import amplitude
from detectors.recipes.sdda import Sdda

EMBEDDING = 8
MOMENTUM = 0.1
TINY = 1e-12
DIAGNOSTIC_CROPS = 64
COLLAPSED = 0.01
"""The embedding or a descriptor has collapsed when its standard deviation falls below this share of the initial one."""


class SddaDetector(Detector[Sdda]):
    networks = ("",)
    half_precision = False  # Training pulls the embeddings together, until bfloat16's rounding would hide their spread.
    low: Tensor
    high: Tensor
    centre: Tensor
    mean: Tensor
    deviation: Tensor
    first_spread: Tensor
    term_scale: Tensor
    """The standard deviation of the score's two terms over validation reals, or of their logarithms if two-sided."""
    log_term_mean: Tensor

    def __init__(self, recipe: Sdda) -> None:
        super().__init__(recipe)
        self.layers = Encoder()
        frozen = _target_network(recipe)
        self.frozen = frozen if frozen is None else frozen.requires_grad_(False)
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
        self.register_buffer("term_scale", torch.ones(2))
        self.register_buffer("log_term_mean", torch.zeros(2))
        self.register_load_state_dict_pre_hook(_migrate)
        self._spreads: dict[str, float] = {}

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Maps (B, 3, size, size) images to the joint embedding z, (B, 16), and the raw descriptors, (B, 4)."""
        x = self._domains(images)
        maps = self.layers(x)
        z = self.project(maps[-1].mean((2, 3))).float()  # (1)
        # (9) the targets carry no gradient, or the encoder would learn to flatten them
        maps = [features.detach() for features in maps] if self.frozen is None else self.frozen(x)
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
        distance, error = self._scaled(*self._terms(*self(batch.images))).unbind(1)
        return {"score": distance + error, "distance": distance, "prediction_error": error}  # (17)

    def terms(self, images: Tensor) -> dict[str, Tensor]:
        """Returns the terms that add up to the score: the distance, and each descriptor's share of the error."""
        distance, errors = self._terms(*self(images))
        distance, error = self._scaled(distance, errors).unbind(1)
        shares = errors * (error / errors.sum(1).clamp(min=TINY))[:, None]
        return {"distance": distance} | {NAMES[number]: shares[:, place] for place, number in enumerate(self.used)}

    def load_pretrained(self) -> None:
        if isinstance(self.frozen, FanLayers | TimmLayers):
            self.frozen.load_pretrained()

    @torch.no_grad()
    def prepare(self, train: Crops) -> None:
        sample = self.sample(train)
        if self.dual:
            self._scale_spectra(sample)
        update_bn(map(self._domains, warm_up_images(self, sample)), self.layers)
        if isinstance(self.frozen, Encoder):
            self.frozen.load_state_dict(self.layers.state_dict())
        # (14) Fixed during training. The alignment loss makes the halves of z equal, so the centre's must be too.
        halves = self._calibrate(sample).view(-1, EMBEDDING)
        self.centre.copy_(centre_of(halves).repeat(len(self.centre) // EMBEDDING))

    def finish(self, train: Crops) -> None:
        # Around any point but the reals' own mean, the distance would mostly measure a projection onto the offset.
        self.centre.copy_(self._calibrate(self.sample(train)).mean(0))

    @torch.no_grad()
    def normalise(self, reals: Crops) -> None:
        distance, errors = self._terms(*self._outputs(self.sample(reals)))
        terms = torch.stack([distance, errors.sum(1)], 1)
        if self.recipe.two_sided:
            terms = (terms + TINY).log()
            self.log_term_mean.copy_(terms.mean(0))
        spread = terms.std(0, correction=0)
        self.term_scale.copy_(torch.where(spread > TINY, spread, 1))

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

    def _domains(self, images: Tensor) -> Tensor:
        """Returns the images and their spectra as one batch, so that training and scoring normalise them alike."""
        return torch.cat([images, (amplitude(images) - self.low) / (self.high - self.low)]) if self.dual else images

    def _scaled(self, distance: Tensor, errors: Tensor) -> Tensor:
        """Returns the score's (B, 2) terms. Unscaled, the prediction error would drown the distance."""
        terms = torch.stack([distance, errors.sum(1)], 1)
        return (((terms + TINY).log() - self.log_term_mean).abs() if self.recipe.two_sided else terms) / self.term_scale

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


def _target_network(recipe: Sdda) -> Encoder | FanLayers | TimmLayers | None:
    match recipe.targets:
        case "encoder":
            return None
        case "frozen":
            return Encoder()
        case "fan":
            return FanLayers()
    return TimmLayers(recipe.targets, recipe.size)


def _migrate(detector: SddaDetector, weights: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Gives a model of version 0.1, whose terms were unscaled, the scales that leave its scores as they were."""
    weights.setdefault(f"{prefix}term_scale", torch.ones(2))
    weights.setdefault(f"{prefix}log_term_mean", torch.zeros(2))
