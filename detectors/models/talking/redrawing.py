"""Makes a pseudo-fake from one real crop, imitating a generator that redraws part of the face at low resolution."""

import cv2
import numpy as np
from numpy.random import Generator

from detectors.models.sbi.blending import PIXELS, SHAPE, blend_mask, self_blend, shared_jitter
from operadata.faces.geometry import CROP_SIZE, template

_NOSE = template()[2]


def redrawn(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Returns a pseudo-fake of the crop. One in five is a plain self-blend, which imitates a face swap."""
    if rng.random() < 0.2:
        return self_blend(image, rng)
    sway = cv2.resize(
        rng.normal(0, rng.uniform(0, 2.5), (8, 8, 2)).astype(np.float32), SHAPE, interpolation=cv2.INTER_CUBIC
    )
    drawn = cv2.remap(image, PIXELS + sway, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    drawn = _shrunk(drawn, rng.uniform(2, 4.5), median=rng.random() < 0.5)
    drawn = cv2.transform(drawn, np.column_stack([np.eye(3) * rng.uniform(0.96, 1.04), rng.uniform(-4, 4, 3)]))
    mask = _lower_box(rng) if rng.random() < 0.5 else blend_mask(rng)
    mask = mask / mask.max()
    return cv2.blendLinear(drawn, image, mask, 1 - mask)


def averaged_warps(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Returns the crop with its mouth replaced by the mean of three slight warps.

    A generator that is uncertain where the lips and teeth are draws much the same: an average of their likely places.
    """
    shifts = (cv2.resize(field, SHAPE, interpolation=cv2.INTER_CUBIC) for field in rng.normal(0, 1.5, (3, 12, 12, 2)))
    warps = [
        cv2.remap(image, PIXELS + shift.astype(np.float32), None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        for shift in shifts
    ]
    middle, half_width, half_height = rng.integers((190, 40, 28), (202, 65, 48)).tolist()
    mask: np.ndarray = np.zeros(SHAPE, np.float32)
    cv2.ellipse(mask, (CROP_SIZE // 2, middle), (half_width, half_height), 0, 0, 360, (1,), cv2.FILLED)
    mask = cv2.GaussianBlur(mask, (0, 0), rng.uniform(3, 8))
    return cv2.blendLinear(np.mean(warps, axis=0).round().astype(np.uint8), image, mask, 1 - mask)


def degraded(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Augments both classes, sometimes blurring the whole crop so that only a mouth softer than the eyes is a cue."""
    return shared_jitter(_shrunk(image, rng.uniform(1, 2.5)) if rng.random() < 0.3 else image, rng)


def _shrunk(image: np.ndarray, factor: float, median: bool = False) -> np.ndarray:
    side = round(CROP_SIZE / factor)
    small = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.medianBlur(small, 3) if median else small, SHAPE)


def _lower_box(rng: Generator) -> np.ndarray:
    """Returns a soft mask from about the nose to the chin, the region that lip-sync networks paste."""
    left, right, top, bottom = (np.array([-62, 62, _NOSE[1] - 135, 100]) + 128 + rng.uniform(-14, 14, 4)).astype(int)
    box = np.zeros(SHAPE, np.float32)
    box[top:bottom, left:right] = 1
    return cv2.GaussianBlur(box, (0, 0), rng.uniform(0.5, 5))
