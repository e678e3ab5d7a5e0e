"""Forging with a generator that redraws a video of the face, such as Wav2Lip."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d

from operadata.faces.geometry import warp
from operadata.forgers.generator_io import read_result, window
from operadata.forgers.inputs import ForgerInput, Frames
from operadata.forgers.painting import paste

SMOOTHING = 5
"""The frames over which boxes are averaged, as Wav2Lip averages its own."""
JUMP = 0.3
"""A box that moves by this share of its size in one frame is in another shot."""
STEADY = 1.12
"""A face whose size stays within this factor of the usual one is cut out without resampling."""


class FaceWindow:
    """A square, `pixels` wide, that follows the face. It is `margin` times as large, up to `max_pixels`."""

    def __init__(self, inputs: ForgerInput, margin: float, max_pixels: int) -> None:
        self._inputs = inputs
        boxes = _smoothed(inputs.track.boxes)
        centres, extents = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
        sides = margin * extents.max(axis=1)
        self.pixels = int(np.clip(np.median(sides), 32, max_pixels)) // 2 * 2
        if self.pixels / STEADY < sides.min() and sides.max() < self.pixels * STEADY:
            sides[:] = self.pixels
        self.face_extent: np.ndarray = np.median(extents / sides[:, None], axis=0)
        """The face's width and height, as shares of the window's side."""
        self._matrices = [window(centre, side, self.pixels) for centre, side in zip(centres, sides, strict=True)]

    def cuts(self) -> Iterator[np.ndarray]:
        images = self._inputs.source.images()
        return (warp(image, matrix, self.pixels) for image, matrix in zip(images, self._matrices, strict=True))

    def pasted_back(self, video: Path | None, weight: np.ndarray | float = 1) -> Frames:
        """Returns the real frames with what the generator changed in `video`, its version of the cuts."""
        pictures, changed = read_result(self._inputs, video, self.cuts(), self.pixels)
        mask = changed * weight

        def frames() -> Iterator[np.ndarray]:
            for image, picture, matrix in zip(self._inputs.source.images(), pictures(), self._matrices, strict=True):
                yield paste(image, picture, mask, matrix)

        return frames


def _smoothed(boxes: np.ndarray) -> np.ndarray:
    """Returns the boxes with their jitter averaged out within each shot."""
    jumps = np.abs(np.diff(boxes, axis=0)).max(axis=1) > JUMP * (boxes[1:, 3] - boxes[1:, 1])
    shots = np.split(boxes, np.flatnonzero(jumps) + 1)
    return np.concatenate([uniform_filter1d(shot, SMOOTHING, axis=0, mode="nearest") for shot in shots])
