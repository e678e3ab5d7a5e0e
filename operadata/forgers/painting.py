"""A low-resolution working view of a face, cut from a frame and pasted back.

Views use face units: the eyes lie near (-0.5, 0) and (0.5, 0), and y points down.
"""

import cv2
import numpy as np

from operadata.faces.geometry import TEMPLATE, Face, scale_of, similarity, transform, warp

FaceFrame = tuple[np.ndarray, Face]
"""An RGB frame, and the face to forge."""

UNIT_FACE = (TEMPLATE - TEMPLATE[:2].mean(axis=0)) / (TEMPLATE[1, 0] - TEMPLATE[0, 0])
MIN_UNIT = 14
"""The fewest pixels per face unit on which lips can be drawn."""


def face_scale(keypoints: np.ndarray) -> float:
    """Returns the number of frame pixels in one face unit."""
    return scale_of(similarity(UNIT_FACE, keypoints))


def is_paintable(face: Face) -> bool:
    """Returns False if the keypoints are missing or collapsed to a point."""
    return bool(np.isfinite(face.keypoints).all()) and face_scale(face.keypoints) >= 2


class View:
    """A square, `side` face units wide and centred on (0, `middle`), at `unit` pixels per face unit."""

    def __init__(self, unit: float, side: float, middle: float) -> None:
        self.unit = max(float(unit), MIN_UNIT)
        self.size = round(side * self.unit)
        self.origin = (self.size - 1) / 2 - np.array([0, middle * self.unit])
        steps = np.arange(self.size)
        self.x = ((steps - self.origin[0]) / self.unit).astype(np.float32)[None]
        self.y = ((steps - self.origin[1]) / self.unit).astype(np.float32)[:, None]

    def alignment(self, keypoints: np.ndarray) -> np.ndarray:
        """Returns the (2, 3) matrix from frame pixels to this view's pixels."""
        return similarity(keypoints, self.to_pixels(UNIT_FACE))

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        return points * self.unit + self.origin

    def to_units(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels - self.origin) / self.unit

    def cut(self, image: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        return warp(image, matrix, self.size)

    def sample(self, picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Returns the colours of a picture in this view at the points (`x`, `y`), which broadcast."""
        across, down = np.broadcast_arrays(x * self.unit + float(self.origin[0]), y * self.unit + float(self.origin[1]))
        lookup = np.dstack([across, down]).astype(np.float32)
        return cv2.remap(picture, lookup, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)

    def oval(self, y: float, wide: float, high: float, core: float) -> np.ndarray:
        """Returns an oval mask that is 1 up to the fraction `core` of its radius, and fades to 0 at its edge."""
        return ramp(np.hypot(self.x / wide, (self.y - y) / high), 1, core).astype(np.float32)


def paste(image: np.ndarray, picture: np.ndarray, mask: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Returns a copy of the frame with `picture` blended by `mask` into the place that `matrix` cut it from."""
    back = cv2.invertAffineTransform(matrix)
    x, y, wide, high = cv2.boundingRect((mask > 0).astype(np.uint8))
    corners = transform(np.array([[-1, -1], [wide, -1], [-1, high], [wide, high]]) + np.array([x, y]), back)
    left, top = np.maximum(corners.min(axis=0), 0).astype(int).tolist()
    right, bottom = np.minimum(corners.max(axis=0) + 1, image.shape[1::-1]).astype(int).tolist()
    result = image.copy()
    if right > left and bottom > top:
        back[:, 2] -= left, top
        size, region = (right - left, bottom - top), result[top:bottom, left:right]
        patch = cv2.warpAffine(picture, back, size, borderMode=cv2.BORDER_REPLICATE)
        weight = cv2.warpAffine(mask, back, size)
        region[:] = cv2.blendLinear(patch, region, weight, 1 - weight)
    return result


def ramp(value: np.ndarray, start: float, end: float) -> np.ndarray:
    """Returns a smoothstep that rises from 0 at `start` to 1 at `end`."""
    part = np.clip((value - start) / (end - start), 0, 1)
    return part * part * (3 - 2 * part)
