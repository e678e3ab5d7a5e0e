"""Converts HDR pictures (HLG and PQ) to standard dynamic range with BT.709 primaries."""

from functools import cache, reduce

import cv2
import numpy as np

PQ, HLG = 16, 18
"""Their transfer characteristics, as ITU-T H.273 numbers them."""
HDR_TRANSFERS = (PQ, HLG)
REFERENCE_WHITE_NITS = 203
HLG_PEAK_NITS, HLG_GAMMA = 1000, 1.2
SDR_GAMMA = 2.4
KNEE = 0.75
"""Light above this share of reference white is compressed, so that highlights keep their detail."""

BT709, DISPLAY_P3 = 1, 12
BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
OTHER_PRIMARIES_TO_BT709 = {
    BT709: np.eye(3),
    DISPLAY_P3: np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]),
}


def tone_map(signal: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    """Returns 8-bit SDR RGB for a 16-bit HDR RGB image. The mapping is the same for every frame."""
    light = cv2.transform(_linear_light(transfer)[signal], OTHER_PRIMARIES_TO_BT709.get(primaries, BT2020_TO_BT709))
    np.maximum(light, 0, out=light)
    # Scaling the three channels alike keeps the hue.
    peak = reduce(np.maximum, cv2.split(light)).clip(KNEE)
    excess = (peak - KNEE) / (1 - KNEE)
    light *= ((KNEE + (1 - KNEE) * excess / (1 + excess)) / peak)[..., None]
    return cv2.convertScaleAbs(cv2.pow(light, 1 / SDR_GAMMA), alpha=255)


@cache
def _linear_light(transfer: int) -> np.ndarray:
    """Returns a table from 16-bit signal to displayed light, where reference white is 1."""
    signal = np.linspace(0, 1, 1 << 16)
    if transfer == PQ:
        power = signal ** (1 / 78.84375)
        above_black, headroom = (power - 0.8359375).clip(0), 18.8515625 - 18.6875 * power
        ratio = above_black / headroom
        nits = 10_000 * ratio ** (1 / 0.1593017578125)
    else:
        exponent = (signal - 0.55991073) / 0.17883277
        dark, bright = signal**2 / 3, (np.exp(exponent) + 0.28466892) / 12
        scene = np.where(signal <= 0.5, dark, bright)
        nits = HLG_PEAK_NITS * scene**HLG_GAMMA
    return (nits / REFERENCE_WHITE_NITS).astype(np.float32)
