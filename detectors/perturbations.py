"""Perturbations of a 256 px RGB crop, at five levels. All levels but JPEG's are DeeperForensics' parameters."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from detectors.conditions import TRAINED, Condition
from operadata.media.images import from_bytes, to_jpeg


def jpeg(image: np.ndarray, quality: int, rng: Generator) -> np.ndarray:
    return from_bytes(to_jpeg(image, quality))


def blur(image: np.ndarray, kernel: int, rng: Generator) -> np.ndarray:
    return cv2.GaussianBlur(image, (kernel, kernel), kernel / 6)


def noise(image: np.ndarray, variance: float, rng: Generator) -> np.ndarray:
    return _in_ycrcb(image, lambda ycc: ycc + rng.standard_normal(ycc.shape, np.float32) * variance**0.5)


def contrast(image: np.ndarray, gain: float, rng: Generator) -> np.ndarray:
    return cv2.convertScaleAbs(image, alpha=gain)


def resize(image: np.ndarray, factor: int, rng: Generator) -> np.ndarray:
    height, width = image.shape[:2]
    return cv2.resize(cv2.resize(image, (width // factor, height // factor)), (width, height))


def chroma(image: np.ndarray, gain: float, rng: Generator) -> np.ndarray:
    return _in_ycrcb(image, lambda ycc: (ycc - 0.5) * np.array([1, gain, gain], np.float32) + 0.5)


def blocks(image: np.ndarray, count: int, rng: Generator) -> np.ndarray:
    image = image.copy()
    for top, left in rng.integers(0, np.array(image.shape[:2]) - 7, (count, 2)):
        image[top : top + 8, left : left + 8] = 128
    return image


FAMILIES: dict[str, tuple[Callable[[np.ndarray, Any, Generator], np.ndarray], tuple[float, ...]]] = {
    "jpeg": (jpeg, (90, 70, 50, 30, 15)),
    "blur": (blur, (7, 9, 13, 17, 21)),
    "noise": (noise, (0.001, 0.002, 0.005, 0.01, 0.05)),
    "contrast": (contrast, (0.85, 0.725, 0.6, 0.475, 0.35)),
    "resize": (resize, (2, 3, 4, 5, 6)),
    "chroma": (chroma, (0.4, 0.3, 0.2, 0.1, 0.0)),
    "blocks": (blocks, (16, 32, 48, 64, 80)),
}


def perturb(image: np.ndarray, rng: Generator, condition: Condition) -> np.ndarray:
    if not condition.level:
        return image
    apply, strengths = FAMILIES[condition.family]
    return apply(image, strengths[condition.level - 1], rng)


def augment(image: np.ndarray, rng: Generator) -> np.ndarray:
    """Han's T: half the time, one or two of the trained families at levels 1 to 3."""
    if rng.random() < 0.5:
        return image
    for family in rng.choice(TRAINED, rng.integers(1, 3), replace=False):
        apply, strengths = FAMILIES[family]
        strength = strengths[rng.integers(3)]
        image = apply(image, 1 / strength if family == "contrast" and rng.random() < 0.5 else strength, rng)
    return image


def _in_ycrcb(image: np.ndarray, change: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    changed = change(cv2.cvtColor(image.astype(np.float32) / 255, cv2.COLOR_RGB2YCrCb))
    return (cv2.cvtColor(changed, cv2.COLOR_YCrCb2RGB) * 255).round().clip(0, 255).astype(np.uint8)
