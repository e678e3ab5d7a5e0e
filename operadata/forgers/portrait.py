"""Puts a face that was animated from one frame into the moving footage, so that only the face is not real."""

import cv2
import numpy as np

from operadata.faces.geometry import transform
from operadata.forgers.painting import View, paste

SIDE, MIDDLE = 3.2, 0.65
"""The square around the face, in face units."""
LIGHT_PIXELS, LIGHT_BLUR = 16, 2.0
"""The light is compared on a picture this small, blurred by this many of its pixels."""
MAX_STRETCH = 1.35
"""Beyond this, a turned head is not followed: the face would look squeezed, or fold over."""


class Portrait:
    """The face in one frame. `picture` shows it in `view`, and `matrix` maps the frame to that view."""

    def __init__(self, image: np.ndarray, keypoints: np.ndarray, unit: float) -> None:
        self.view = view = View(unit, SIDE, MIDDLE)
        self.matrix = view.alignment(keypoints)
        self.picture = view.cut(image, self.matrix)
        self._anchors = _anchors(transform(keypoints, self.matrix))
        self._mask = np.maximum(view.oval(0.05, 1.1, 0.68, core=0.66), view.oval(0.98, 0.92, 1.02, core=0.66))
        # The light is read from skin, since the real lips and eyelids would show through it.
        features = np.maximum(view.oval(1.25, 0.75, 0.6, core=0.8), view.oval(0, 0.95, 0.25, core=0.8))
        self._skin = (self._mask * (1 - features))[..., None]
        self._light = self._light_of(self.picture)

    def alignment(self, keypoints: np.ndarray) -> np.ndarray:
        """Returns the (2, 3) matrix that takes a frame's eyes and mouth to those of the portrait."""
        upright = self.view.alignment(keypoints)
        fit = cv2.getAffineTransform(_anchors(transform(keypoints, upright)), self._anchors)
        most, least = np.linalg.svd(fit[:, :2], compute_uv=False)
        share = min(1, np.log(MAX_STRETCH) / max(np.log(most / max(least, 1e-6)), 1e-6))
        return (np.eye(2, 3) * (1 - share) + fit * share) @ np.vstack([upright, [0, 0, 1]])

    def difference(self, image: np.ndarray, matrix: np.ndarray) -> float:
        """Returns how far the frame's skin is from the portrait's under the same light, as a share of its level."""
        now = self.view.cut(image, matrix)
        change = np.abs(self._relit(self.picture, now).astype(np.float32) - now)
        return float((change * self._skin).sum() / ((now + 12.0) * self._skin).sum())

    def paste(
        self, image: np.ndarray, matrix: np.ndarray, animated: np.ndarray, weight: np.ndarray | float = 1
    ) -> np.ndarray:
        """Returns the frame with the face of `animated`, a picture in this view, under the frame's own light."""
        return paste(image, self._relit(animated, self.view.cut(image, matrix)), self._mask * weight, matrix)

    def _relit(self, picture: np.ndarray, now: np.ndarray) -> np.ndarray:
        gain = cv2.resize(self._light_of(now) / self._light, picture.shape[1::-1])
        return cv2.multiply(picture, gain, dtype=cv2.CV_8U)

    def _light_of(self, picture: np.ndarray) -> np.ndarray:
        small = cv2.resize((picture + np.float32(4)) * self._skin, (LIGHT_PIXELS,) * 2, interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(small, (0, 0), LIGHT_BLUR) + 1e-3


def _anchors(keypoints: np.ndarray) -> np.ndarray:
    """Returns the eyes and the mouth's middle. The nose is off their plane, and speech moves the mouth's corners."""
    return np.array([*keypoints[:2], keypoints[3:].mean(axis=0)], np.float32)
