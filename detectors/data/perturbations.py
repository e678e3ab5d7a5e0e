"""Perturbations of a 256 px crop, RGB or grey. The levels are DeeperForensics', except for JPEG."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from detectors.data.conditions import TRAINED, Condition
from operadata.media.images import from_bytes, to_jpeg

Step = Callable[[np.ndarray, Generator], np.ndarray]
Change = Callable[[Generator], Sequence[Step]]
"""Picks the steps for one sample, which are applied to its crop and to every frame of its window."""
STUDIO_GAIN = 255 / np.array([219, 224, 224], np.float32)
"""How much larger a step of Y, Cr and Cb is at full range than at studio range, where DeeperForensics adds noise."""


def jpeg(quality: int, image: np.ndarray, rng: Generator) -> np.ndarray:
    return from_bytes(to_jpeg(image, quality), grey=image.ndim == 2)


def blur(kernel: int, image: np.ndarray, rng: Generator) -> np.ndarray:
    return cv2.GaussianBlur(image, (kernel, kernel), kernel / 6)


def noise(variance: float, image: np.ndarray, rng: Generator) -> np.ndarray:
    deviation = variance**0.5 * (STUDIO_GAIN[0] if image.ndim == 2 else STUDIO_GAIN)
    return _in_ycrcb(image, lambda ycc: ycc + rng.standard_normal(ycc.shape, np.float32) * deviation)


def contrast(gain: float, image: np.ndarray, rng: Generator) -> np.ndarray:
    return cv2.convertScaleAbs(image, alpha=gain)


def resize(factor: int, image: np.ndarray, rng: Generator) -> np.ndarray:
    height, width = image.shape[:2]
    return cv2.resize(cv2.resize(image, (width // factor, height // factor)), (width, height))


def chroma(gain: float, image: np.ndarray, rng: Generator) -> np.ndarray:
    gains = np.array([1, gain, gain], np.float32)
    return image if image.ndim == 2 else _in_ycrcb(image, lambda ycc: (ycc - 0.5) * gains + 0.5)


def blocks(count: int, image: np.ndarray, rng: Generator) -> np.ndarray:
    image = image.copy()
    for top, left in rng.integers(0, np.array(image.shape[:2]) - 7, (count, 2)):
        image[top : top + 8, left : left + 8] = 128
    return image


FAMILIES: dict[str, tuple[Callable[[Any, np.ndarray, Generator], np.ndarray], tuple[float, ...]]] = {
    "jpeg": (jpeg, (90, 70, 50, 30, 15)),
    "blur": (blur, (7, 9, 13, 17, 21)),
    "noise": (noise, (0.001, 0.002, 0.005, 0.01, 0.05)),
    "contrast": (contrast, (0.85, 0.725, 0.6, 0.475, 0.35)),
    "resize": (resize, (2, 3, 4, 5, 6)),
    "chroma": (chroma, (0.4, 0.3, 0.2, 0.1, 0.0)),
    "blocks": (blocks, (16, 32, 48, 64, 80)),
}


def unchanged(rng: Generator) -> list[Step]:
    return []


def change_for(condition: Condition) -> Change:
    """Returns the condition's perturbation. Attacks and video codecs are applied elsewhere, so they get `unchanged`."""
    if condition.family not in FAMILIES:
        return unchanged
    apply, strengths = FAMILIES[condition.family]
    return lambda rng: [partial(apply, strengths[condition.level - 1])]


def augment(rng: Generator) -> list[Step]:
    """Han's augmentation T: half the time, picks one or two of the training families at levels 1 to 3."""
    steps: list[Step] = []
    for family in rng.choice(TRAINED, rng.integers(1, 3), replace=False) if rng.random() < 0.5 else ():
        apply, strengths = FAMILIES[family]
        strength = strengths[rng.integers(3)]
        steps.append(partial(apply, 1 / strength if family == "contrast" and rng.random() < 0.5 else strength))
    return steps


def applied(steps: Sequence[Step], image: np.ndarray, rng: Generator) -> np.ndarray:
    for step in steps:
        image = step(image, rng)
    return image


def _in_ycrcb(image: np.ndarray, change: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    values = image.astype(np.float32) / 255
    if image.ndim == 2:
        changed = change(values)
    else:
        changed = cv2.cvtColor(change(cv2.cvtColor(values, cv2.COLOR_RGB2YCrCb)), cv2.COLOR_YCrCb2RGB)
    return (changed * 255).round().clip(0, 255).astype(np.uint8)
