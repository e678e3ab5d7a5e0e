"""Han's audio and motion branches. Each turns the windows that have its modality into 128 values."""

from collections.abc import Iterable
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from detectors.data.batch import Windows
from detectors.models.synchrony.encoders import STATISTICS, Encoders, statistics
from operadata.schemas import MOTION_FEATURES

WIDTH = 128
MAX_DEVIATIONS = 8


class Branch(nn.Module):
    mean: Tensor
    deviation: Tensor
    active: Tensor
    """Whether the training data had the modality. If not, fusion ignores this branch."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.head = nn.Sequential(nn.Linear(WIDTH, 1), nn.Flatten(0))
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("deviation", torch.ones(inputs))
        self.register_buffer("active", torch.tensor(False))

    def present(self, windows: Windows) -> Tensor:
        """Returns a (W,) mask of the windows that have the modality."""
        raise NotImplementedError

    def inputs(self, windows: Windows, chosen: Tensor) -> Tensor:
        """Returns the (N, inputs) features of the chosen windows, before standardisation."""
        raise NotImplementedError

    def standardised(self, values: Tensor) -> Tensor:
        return ((values - self.mean) / self.deviation).clamp(-MAX_DEVIATIONS, MAX_DEVIATIONS)

    @torch.no_grad()
    def activate(self, training: Iterable[Windows]) -> None:
        """Computes the inputs' mean and standard deviation from training windows, and switches the branch on."""
        values = torch.cat([self.inputs(windows, self.present(windows)) for windows in training])
        deviation = values.std(0, correction=0)
        self.mean.copy_(values.mean(0))
        self.deviation.copy_(torch.where(deviation > 1e-6, deviation, 1))
        self.active.fill_(True)


class AudioBranch(Branch):
    """Classifies lip-sync statistics. It does not get the sound itself, which is genuine in both classes."""

    def __init__(self) -> None:
        super().__init__(len(STATISTICS))
        self.encoders = Encoders().requires_grad_(False)
        self.hidden = nn.Sequential(nn.Linear(len(STATISTICS), WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())

    def present(self, windows: Windows) -> Tensor:
        return windows.paired.any(1)

    def inputs(self, windows: Windows, chosen: Tensor) -> Tensor:
        paired = windows.paired[chosen]
        return statistics(self.encoders(windows.mouths[chosen], windows.mel[chosen], paired), paired)[0]

    def forward(self, windows: Windows, chosen: Tensor) -> Tensor:
        """Returns h_a, (N, 128)."""
        return self.hidden(self.standardised(self.inputs(windows, chosen)))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.encoders.eval()
        return self


class MotionBranch(Branch):
    def __init__(self) -> None:
        super().__init__(MOTION_FEATURES)
        self.convolutions = nn.ModuleList(nn.Conv1d(n, 256, 5, padding=2, bias=False) for n in (MOTION_FEATURES, 256))
        self.norms = nn.ModuleList(nn.BatchNorm1d(256) for _ in self.convolutions)
        self.recurrent = nn.GRU(256, 208, batch_first=True, bidirectional=True)
        self.hidden = nn.Sequential(nn.Linear(416, WIDTH), nn.ReLU())

    def present(self, windows: Windows) -> Tensor:
        return windows.mask.any(1)

    def inputs(self, windows: Windows, chosen: Tensor) -> Tensor:
        return windows.features[chosen][windows.mask[chosen]]

    def forward(self, windows: Windows, chosen: Tensor) -> Tensor:
        """Returns h_m, (N, 128). Frames without the face are left out of the normalisation, the GRU and the mean."""
        mask, frames = windows.mask[chosen], self.standardised(self.inputs(windows, chosen))
        for convolve, normalise in zip(self.convolutions, self.norms, strict=True):
            frames = normalise(convolve(_padded(frames, mask).transpose(1, 2)).transpose(1, 2)[mask]).relu()
        lengths = mask.sum(1)
        leading = torch.arange(mask.shape[1], device=mask.device) < lengths[:, None]
        packed = pack_padded_sequence(_padded(frames.float(), leading), lengths.cpu(), True, enforce_sorted=False)
        with torch.autocast(mask.device.type, enabled=False):
            states, _ = pad_packed_sequence(self.recurrent(packed)[0], batch_first=True)
        return self.hidden(states.sum(1) / lengths[:, None])


def _padded(frames: Tensor, mask: Tensor) -> Tensor:
    """Scatters (frames, C) into (N, 50, C), with zeros where `mask` is false."""
    return frames.new_zeros(*mask.shape, frames.shape[1]).masked_scatter(mask[..., None], frames)
