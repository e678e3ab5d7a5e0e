"""A detector that learns lip synchrony from real clips, and scores a window high if no audio offset fits its lips."""

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

from detectors.base import Detector, cosine
from detectors.data.batch import Batch
from detectors.models.synchrony.encoders import MAX_LAG, STATISTICS, TEMPERATURE, Encoders, comparable, statistics
from detectors.recipes.av_sync import AvSync
from operadata.schemas import MOTION_FRAMES, WINDOW_S

MAX_SHIFT, MAX_ZOOM = 0.15, 0.15


class SyncDetector(Detector[AvSync]):
    reads_flow = False

    def __init__(self, recipe: AvSync) -> None:
        super().__init__(recipe)
        self.encoders = Encoders()

    def loss(self, batch: Batch) -> Tensor:
        """Returns the cross-entropy over the lags, with lag 0 as the target."""
        windows = batch.windows
        assert windows
        cosines = self.encoders(_jittered(windows.mouths), windows.mel, windows.paired)
        logits = (cosines / TEMPERATURE).masked_fill(~comparable(windows.paired), -torch.inf)[windows.paired]
        return -logits.log_softmax(1)[:, MAX_LAG].mean()

    def score(self, batch: Batch) -> dict[str, Tensor]:
        """The score is minus SyncNet's confidence (the lag curve's peak minus its median), so it ignores an offset."""
        windows = batch.windows
        assert windows
        cosines = self.encoders(windows.mouths, windows.mel, windows.paired)
        values, lag = statistics(cosines, windows.paired)
        found = dict(zip(STATISTICS, values.unbind(1), strict=True))
        parts = {
            "score": -found["confidence"],
            "similarity": found["similarity"],
            "sound_delay_s": lag * WINDOW_S / MOTION_FRAMES,
        }
        return {name: values[windows.index] for name, values in parts.items()}

    def lr_factor(self, done: float) -> float:
        return cosine(done)


def _jittered(mouths: Tensor) -> Tensor:
    """Randomly flips, shifts and scales each window, with one transform for all its frames."""
    mirror, zoom, x, y = torch.rand(4, len(mouths), device=mouths.device) * 2 - 1
    scale, zero = 1 + MAX_ZOOM * zoom, torch.zeros_like(zoom)
    matrices = torch.stack([scale * mirror.sign(), zero, MAX_SHIFT * x, zero, scale, MAX_SHIFT * y], 1).view(-1, 2, 3)
    with torch.autocast(mouths.device.type, enabled=False):
        return grid_sample(mouths, affine_grid(matrices, list(mouths.shape), False), "bilinear", "border", False)
