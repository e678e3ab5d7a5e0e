"""A performer's appearance: role, proportions and colours."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Style = Literal["opera", "plain"]
ROLES = ("dan", "sheng", "chou", "jing")
"""The role types of Chinese opera: female lead, male lead, clown and painted face."""

INK = np.array([20, 16, 20])
WHITE = np.array([240, 234, 226])
GOLD = np.array([226, 178, 72])
RED = np.array([196, 30, 40])
SILKS = np.array(
    [[178, 28, 40], [30, 78, 160], [24, 124, 112], [222, 120, 150], [220, 168, 44], [104, 48, 136], [70, 156, 196]]
)
SKINS = np.array([[240, 204, 182], [228, 184, 150], [204, 154, 118], [168, 118, 86], [130, 88, 64]])
HAIRS = np.array([[26, 22, 24], [40, 29, 25], [68, 44, 30], [104, 68, 42], [150, 116, 72], [126, 122, 120]])
IRISES = np.array([[58, 36, 24], [84, 54, 30], [72, 86, 62], [74, 100, 124]])


@dataclass(frozen=True)
class Looks:
    """Lengths are in face units, and colours are RGB in [0, 255]."""

    role: str
    """One of `ROLES`, or `plain`."""
    role_index: int
    """How many earlier performers have the same role."""
    feminine: bool
    cheek: float
    jaw: float
    chin: float
    nose_y: float
    nose_width: float
    mouth_y: float
    mouth_width: float
    lip: float
    eye_width: float
    eye_height: float
    eye_slant: float
    brow_y: float
    light: float
    """Where the key light stands, from -1 (left) to 1."""
    skin: np.ndarray
    hair: np.ndarray
    iris: np.ndarray
    lips: np.ndarray
    silk: np.ndarray
    trim: np.ndarray

    @property
    def painted(self) -> bool:
        return self.role != "plain"


def random_looks(rng: np.random.Generator, style: Style, number: int) -> Looks:
    painted = style == "opera"
    role_index, role = (number // len(ROLES), ROLES[number % len(ROLES)]) if painted else (number, "plain")
    feminine = role == "dan" if painted else number % 2 == 0
    tone = rng.uniform(0, 1.6 if painted else len(SKINS) - 1)
    skin = np.array([np.interp(tone, np.arange(len(SKINS)), channel) for channel in SKINS.T])
    silk, trim = rng.permutation(SILKS)[:2] * rng.uniform(0.88, 1.1, (2, 3))
    natural_lips = skin * ([0.86, 0.55, 0.62] if feminine else [0.85, 0.64, 0.68])
    mouth_y = rng.uniform(1.04, 1.15)
    return Looks(
        role=role,
        role_index=role_index,
        feminine=feminine,
        cheek=rng.uniform(1.0, 1.1) + 0.04 * (not feminine),
        jaw=rng.uniform(0.68, 0.8) + 0.08 * (not feminine),
        chin=mouth_y + rng.uniform(0.6, 0.7) + 0.06 * (not feminine),
        nose_y=mouth_y * rng.uniform(0.52, 0.58),
        nose_width=rng.uniform(0.21, 0.27) + 0.03 * (not feminine),
        mouth_y=mouth_y,
        mouth_width=rng.uniform(0.37, 0.44) - 0.04 * (role == "dan"),
        lip=rng.uniform(0.1, 0.14) + 0.015 * feminine,
        eye_width=rng.uniform(0.21, 0.24),
        eye_height=rng.uniform(0.075, 0.1),
        eye_slant=rng.uniform(0, 0.03) + 0.04 * (role in ("dan", "sheng")),
        brow_y=rng.uniform(-0.36, -0.28),
        light=rng.uniform(-1, 1),
        skin=skin,
        hair=HAIRS[0 if painted else rng.integers(len(HAIRS) if tone < 2.5 else 3)] * rng.uniform(0.9, 1.1),
        iris=IRISES[rng.integers(2 if painted or tone > 2 else len(IRISES))],
        lips=RED * rng.uniform(0.85, 1.08, 3) if painted else natural_lips,
        silk=silk,
        trim=trim,
    )
