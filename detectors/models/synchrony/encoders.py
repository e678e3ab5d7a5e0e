"""Encoders that embed five frames of lips and 0.2 s of sound in one space, and statistics of their similarity."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad

from detectors.data.windows import MEL_STACK, MEL_STARTS, MIN_PAIRS, STACK
from operadata.schemas import MEL_BANDS, MOUTH_PIXELS

MAX_LAG = 15
TEMPERATURE = 0.07
WIDTHS = (32, 64, 128, 256)
STATISTICS = ("similarity", "similarity_deviation", "peak", "confidence", "distance", "entropy")


class Encoders(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.sound = _encoder(1, MEL_BANDS, MEL_STACK)
        self.lips = _encoder(STACK, MOUTH_PIXELS, MOUTH_PIXELS)

    def forward(self, mouths: Tensor, mel: Tensor, paired: Tensor) -> Tensor:
        """Returns (W, 46, 31) cosines of the lips at t and the sound at t + lag, for ±15 frames; 0 where unpaired."""
        stacks = _runs(mouths, STACK, len(MEL_STARTS))
        spectra = torch.stack([mel[:, None, :, start : start + MEL_STACK] for start in MEL_STARTS.tolist()], 1)
        lips, sound = (
            _embedded(encoder, _centred(values, paired), paired)
            for encoder, values in ((self.lips, stacks), (self.sound, spectra))
        )
        with torch.autocast(paired.device.type, enabled=False):
            return torch.einsum("wtc,wtlc->wtl", lips, _lagged(sound))


def comparable(paired: Tensor) -> Tensor:
    """Returns a (W, 46, 31) mask of the times and lags that have both lips and sound."""
    return paired[..., None] & _lagged(paired[..., None].float())[..., 0].bool()


def lag_curve(cosines: Tensor, paired: Tensor) -> Tensor:
    """Returns the (W, 31) mean cosine at each lag, or −∞ at a lag with too few pairs."""
    counts = comparable(paired).sum(1)
    enough = (counts >= MIN_PAIRS) & (2 * counts >= counts[:, MAX_LAG, None])
    return (cosines.sum(1) / counts.clamp(min=1)).masked_fill(~enough, -torch.inf)


def statistics(cosines: Tensor, paired: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the (W, 6) values of `STATISTICS`, and the (W,) lags at which the curves peak."""
    curve = lag_curve(cosines, paired)
    known = curve > -torch.inf
    mean = curve[:, MAX_LAG]
    variance = ((cosines[..., MAX_LAG] - mean[:, None]).square() * paired).sum(1) / paired.sum(1)
    peak, place = curve.max(1)
    median = curve.sort(1, descending=True).values.gather(1, known.long().sum(1, keepdim=True) // 2)[:, 0]
    logs = (curve / TEMPERATURE).log_softmax(1).masked_fill(~known, 0)
    entropy = -(logs.exp() * logs).sum(1)
    lag = (place - MAX_LAG).to(peak.dtype)
    return torch.stack([mean, (variance + 1e-8).sqrt(), peak, peak - median, lag.abs(), entropy], 1), lag


def _runs(values: Tensor, length: int, count: int) -> Tensor:
    """Slides a window over (W, T, ...) to give (W, count, length, ...), like `unfold`, which ONNX lacks."""
    return torch.stack([values[:, step : step + count] for step in range(length)], 2)


def _lagged(values: Tensor) -> Tensor:
    """Expands (W, 46, C) to its values at every lag, (W, 46, 31, C), with zeros beyond the window."""
    return _runs(pad(values, (0, 0, MAX_LAG, MAX_LAG)), 2 * MAX_LAG + 1, len(MEL_STARTS))


def _encoder(channels: int, height: int, width: int) -> nn.Sequential:
    layers = [
        layer
        for before, after in pairwise((channels, *WIDTHS))
        for layer in (nn.Conv2d(before, after, 3, 2, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU(inplace=True))
    ]
    cells = math.ceil(height / 16) * math.ceil(width / 16)
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(WIDTHS[-1] * cells, 256))


def _centred(values: Tensor, paired: Tensor) -> Tensor:
    """Standardises the paired runs within each window, which removes the speaker's identity and keeps the movement."""
    weights = (paired / paired.sum(1, keepdim=True))[..., None, None, None]
    moving = values - (values * weights).sum(1, keepdim=True)
    deviation = ((moving.square() * weights).sum(1, keepdim=True).mean((2, 3, 4), keepdim=True) + 1e-5).sqrt()
    return (moving / deviation)[paired].contiguous(memory_format=torch.channels_last)


def _embedded(encoder: nn.Module, values: Tensor, paired: Tensor) -> Tensor:
    vectors = normalize(encoder(values).float())
    return vectors.new_zeros(*paired.shape, vectors.shape[1]).masked_scatter(paired[..., None], vectors)
