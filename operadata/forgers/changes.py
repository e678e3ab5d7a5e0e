"""Finds what a generator changed in a picture, apart from what its video files did to all of it."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from operadata.forgers.painting import ramp

BORDER = 0.04
"""The share of the picture's side, at each edge, that generators leave alone. The face is in the middle."""
FEATHER = 0.06
BLUR = 1 / 64
"""Averaging over this share of the side removes most of a codec's noise, but not a redrawn mouth."""
MIN_CHANGE, MAX_BORDER_CHANGE = 4, 25
"""In grey levels, after that blur."""


@dataclass(frozen=True)
class Change:
    mask: np.ndarray
    """1 where the generator drew, fading to 0 around that."""
    offset: np.ndarray
    """What its files added to each colour channel."""
    keeps_framing: bool

    @classmethod
    def between(cls, given: Iterable[np.ndarray], returned: Iterable[np.ndarray], pixels: int) -> "Change":
        """Compares the square pictures that a generator was given with those that it returned."""
        edge = max(1, round(BORDER * pixels))
        border = np.pad(np.zeros((pixels - 2 * edge,) * 2, bool), edge, constant_values=True)
        touched, sums, count = np.zeros_like(border), np.zeros((2, pixels, pixels, 3), np.float32), 0
        for before, after in zip(given, returned, strict=False):
            difference = after.astype(np.float32) - before
            touched |= difference.any(axis=2)
            coarse = cv2.GaussianBlur(difference, (0, 0), BLUR * pixels)
            sums += coarse, coarse**2
            count += 1
        if not touched[border].any():
            return cls(_around(touched), np.zeros(3), keeps_framing=True)
        mean, mean_square = sums / count
        offset = np.median(mean[border], axis=0)
        level = np.sqrt((mean_square - 2 * offset * mean + offset**2).mean(axis=2).clip(0))
        return cls(_around((level > MIN_CHANGE) & ~border), offset, bool(level[border].mean() < MAX_BORDER_CHANGE))

    def corrected(self, picture: np.ndarray) -> np.ndarray:
        return (picture - self.offset).round().clip(0, 255).astype(np.uint8)


def _around(changed: np.ndarray) -> np.ndarray:
    """Returns a soft mask over the convex hull of the changed pixels. It is 0 at the picture's edge."""
    outside, pixels = np.ones(changed.shape, np.uint8), len(changed)
    if changed.any():
        cv2.fillConvexPoly(outside, cv2.convexHull(cv2.findNonZero(changed.astype(np.uint8))), (0,))
    distance = cv2.distanceTransform(outside, cv2.DIST_L2, 3).clip(max=pixels)
    return ramp(distance, FEATHER * pixels, 0) * soft_box(pixels, (0, pixels, 0, pixels), BORDER)


def soft_box(pixels: int, box: tuple[int, ...], feather: float) -> np.ndarray:
    """Returns a square mask that rises inside `box` (top, bottom, left, right), over the share `feather` of a side."""
    steps = np.arange(pixels, dtype=np.float32) + 0.5
    down, across = (
        ramp(np.minimum(steps - start, end - steps), 0, feather * pixels) for start, end in (box[:2], box[2:])
    )
    return np.outer(down, across)
