"""Tells whether a mouth is hidden, as by a stage beard, a fan or a sleeve.

The detector places mouth keypoints on whatever covers the mouth, so this looks at the colours there. From the mouth
down to the chin, a visible face has some skin or a pair of lips. A cover has neither.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from operadata.faces.geometry import Face, aligned_crop, alignment, transform

MOUTH_HIDDEN = "mouth hidden"
PIXELS = 64
# Both were chosen on one half of the test footage. docs/extraction.md gives the results on the other half.
SKIN_DISTANCE = 0.13
"""A colour this close to that of a cheek or the nose is skin."""
LIP_REDNESS = 0.2
"""Lips are this much redder than both the face above them and the chin below."""


def mouth_hidden(image: np.ndarray, face: Face) -> bool:
    """Returns whether something covers the face's mouth in an RGB frame."""
    return mouth_hidden_in_crop(aligned_crop(image, face, PIXELS), face)


def mouth_hidden_in_crop(crop: np.ndarray, face: Face) -> bool:
    """Returns the same from the face's aligned crop, of any size."""
    colours = _colours(cv2.resize(crop, (PIXELS, PIXELS), interpolation=cv2.INTER_AREA))
    left_eye, right_eye, nose, left, right = transform(face.keypoints, alignment(face, PIXELS))
    eyes, mouth = (left_eye + right_eye) / 2, (left + right) / 2
    spots = (left_eye + left) / 2, (right_eye + right) / 2, (eyes + nose) / 2
    skin = np.median([_patch(colours, spot - 1.5, 4, 4).reshape(-1, 3) for spot in spots], axis=1)
    width, height = max(3, round(0.6 * (right[0] - left[0]))), max(3, round((mouth[1] - eyes[1]) / 2))
    strip = _patch(colours, mouth + np.array([(1 - width) / 2, 0.5 - height // 2]), width, height // 2 + height)
    above, below = np.split(np.median(strip, axis=1), [height // 2])
    has_skin = np.linalg.norm(below[:, None] - skin, axis=2).min() < SKIN_DISTANCE
    # A face that is painted red has lips no redder than its cheeks, but paler paint around them.
    surround = max(min(np.median(skin[:, 1]), above[:, 1].min()), below[-2:, 1].mean())
    has_lips = below[: height * 2 // 3, 1].max() - surround > LIP_REDNESS
    return not (has_skin or has_lips)


def mostly_hidden(flags: Sequence[bool] | np.ndarray) -> bool:
    """Returns whether the mouth is hidden in more than half of these frames. A single frame can mislead."""
    return 2 * int(np.count_nonzero(flags)) > len(flags)


def _colours(image: np.ndarray) -> np.ndarray:
    """Returns log lightness, redness and yellowness. Their differences hardly depend on the exposure."""
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab).astype(np.float32)
    lightness = lab[..., :1] * (100 / 255) + 16
    return np.concatenate([np.log(lightness) / 2, (lab[..., 1:] - 128) / lightness], axis=2)


def _patch(image: np.ndarray, corner: np.ndarray, width: int, height: int) -> np.ndarray:
    """Returns the pixels from `corner` on. Those outside the image repeat its edge."""
    x, y = corner.round().astype(int)
    return image.take(range(y, y + height), axis=0, mode="clip").take(range(x, x + width), axis=1, mode="clip")
