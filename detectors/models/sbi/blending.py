"""Blending a 256 px aligned crop with an altered copy of itself."""

import cv2
import numpy as np
from numpy.random import Generator

from detectors.data.perturbations import jpeg
from operadata.faces.geometry import CROP_SIZE, template

SHAPE = (CROP_SIZE, CROP_SIZE)
_LEFT_EYE, _RIGHT_EYE, _NOSE, _LEFT_LIP, _RIGHT_LIP = template()
EYE_DISTANCE = float(np.linalg.norm(_RIGHT_EYE - _LEFT_EYE))
_MOUTH = (_LEFT_LIP + _RIGHT_LIP) / 2
# Five keypoints give no hull, so the mask is an ellipse: its centre, and its radii in eye distances.
OUTLINES = ((_NOSE, (1.05, 1.25)), ((_NOSE + 2 * _MOUTH) / 3, (1.0, 0.8)), (_MOUTH, (0.7, 0.5)))
STRENGTHS = (0.25, 0.5, 0.75, 1, 1, 1)
PIXELS = np.dstack(np.meshgrid(*[np.arange(CROP_SIZE, dtype=np.float32)] * 2))


def self_blend(image: np.ndarray, rng: Generator) -> np.ndarray:
    source, target = (_altered(image, rng), image)[:: rng.choice([1, -1])]
    matrix = cv2.getRotationMatrix2D((CROP_SIZE / 2, CROP_SIZE / 2), 0, rng.uniform(0.95, 1.05))
    matrix[:, 2] = matrix[:, 2] + rng.uniform(-1, 1, 2) * [0.03, 0.015] * CROP_SIZE
    source = cv2.warpAffine(source, matrix, SHAPE, borderMode=cv2.BORDER_REPLICATE)
    mask = blend_mask(rng)
    return cv2.blendLinear(source, target, mask, 1 - mask)  # m·source + (1 − m)·target


def shared_jitter(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Augments a crop and its blend alike, so that neither colour nor compression tells them apart."""
    if rng.random() < 0.3:
        image = _recoloured(image, 0.3, rng)
    return jpeg(int(rng.integers(40, 101)), image, rng) if rng.random() < 0.5 else image


def _altered(image: np.ndarray, rng: Generator) -> np.ndarray:
    image = _recoloured(image, 0.1, rng)
    if rng.random() < 0.5:
        side = CROP_SIZE // int(rng.choice([2, 4]))
        return cv2.resize(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA), SHAPE)
    amount = rng.uniform(0.5, 1.5)
    return cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (0, 0), 1), -amount, 0)


def _recoloured(image: np.ndarray, most: float, rng: Generator) -> np.ndarray:
    """Shifts each channel by up to 20, and changes brightness and contrast by up to the fraction `most`."""
    gain, brightness = 1 + rng.uniform(-most, most), 255 * rng.uniform(-most, most)
    return cv2.transform(image, np.column_stack([np.eye(3) * gain, rng.uniform(-20, 20, 3) + brightness]))


def blend_mask(rng: Generator) -> np.ndarray:
    centre, radii = OUTLINES[rng.integers(len(OUTLINES))]
    warp = cv2.resize(rng.normal(0, 5, (6, 6, 2)).astype(np.float32), SHAPE, interpolation=cv2.INTER_CUBIC)
    offsets = (PIXELS + warp - centre) / (rng.uniform(0.85, 1.15, 2) * radii * EYE_DISTANCE)
    inside = (np.square(offsets).sum(2) < 1).astype(np.float32)
    return cv2.GaussianBlur(inside, (0, 0), rng.uniform(1, 7)) * np.float32(rng.choice(STRENGTHS))
