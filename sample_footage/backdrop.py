"""Draws the out-of-focus backdrop."""

import cv2
import numpy as np

from sample_footage.canvas import UNIT, Canvas, oval
from sample_footage.looks import SILKS, Looks


def paint_backdrop(looks: Looks, rng: np.random.Generator, size: int) -> np.ndarray:
    """Returns a curtain with lamps for opera, or else a studio wall, as `size` x `size` RGB."""
    side = (size - 1) / UNIT
    backdrop = Canvas(0, 0, side, side)
    hue = SILKS[rng.integers(len(SILKS))]
    backdrop.blend(
        np.array(1), hue * rng.uniform(0.3, 0.55) + 12 if looks.painted else hue * 0.25 + rng.uniform(60, 150)
    )
    folds = cv2.resize(rng.normal(size=(2, rng.integers(10, 26))), (size, size), interpolation=cv2.INTER_CUBIC)
    spot = backdrop.gaussian(side * rng.uniform(0.3, 0.7), side * 0.4, side * 0.55, side * 0.6)
    backdrop.shade((0.55 + 0.6 * spot) * (1 + folds * (0.17 if looks.painted else 0.03)))
    for x, y in rng.uniform(0, [side, side * 0.7], (rng.integers(5, 12) if looks.painted else 0, 2)):
        backdrop.fill(
            oval(x, y, rng.uniform(0.1, 0.26)), (255, rng.uniform(150, 220), 110), rng.uniform(0.15, 0.5), 0.035
        )
    return np.clip(backdrop.pixels[..., :3], 0, 255).astype(np.uint8)
