"""Removes the detector's jitter from a face's keypoints, without lagging behind the head."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from operadata.faces.geometry import Face, transform
from operadata.forgers.painting import FaceFrame, View, face_scale

VIEW = View(unit=24, side=2.8, middle=0.1)
ANCHORS = VIEW.to_pixels(np.array([[x, y] for x in (-0.55, 0, 0.55) for y in (-0.35, 0.1, 0.5)])).astype(np.float32)
"""Points above the mouth, which speech does not move."""

SmoothedFrame = tuple[np.ndarray, Face, np.ndarray]


def smoothed(frames: Iterable[FaceFrame]) -> Iterator[SmoothedFrame]:
    """Adds smoothed keypoints to each frame. Optical flow moves them, and detections correct their drift."""
    points = before = None
    for image, face in frames:
        if points is not None and before is not None:
            points = _follow(before, image, points)
            error = face.keypoints - points
            lost = np.abs(error).max() > face_scale(points) * (0.3 if face.measured else 0.6)
            points = None if lost else points + error * (0.25 if face.measured else 0.04)
        if points is None:
            points = face.keypoints.astype(float)
        before = _grey(image, VIEW.alignment(points))
        yield image, face, points


def _follow(before: np.ndarray, image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Returns `points` moved by the median optical flow from `before` to `image`."""
    matrix = VIEW.alignment(points)
    after = _grey(image, matrix)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, ANCHORS, ANCHORS.copy(), winSize=(13, 13), maxLevel=1)
    if found.sum() < 3:
        return points
    shift = np.median((moved - ANCHORS)[found.ravel() == 1], axis=0)
    return transform(transform(points, matrix) + shift, cv2.invertAffineTransform(matrix))


def _grey(image: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(VIEW.cut(image, matrix), cv2.COLOR_RGB2GRAY)
