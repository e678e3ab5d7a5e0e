"""A slower search for the faces that a detector doubts, such as painted and bearded ones.

Its confidence in such a face swings with the scale and the turn of the picture. So a faint detection is looked at in
several ways, and counts as a face if two of them reach the usual confidence.
"""

from copy import copy
from itertools import islice

import cv2
import numpy as np

from operadata.faces.finders import REGION, Finder, can_be_aligned
from operadata.faces.geometry import Face, transform, warp
from operadata.media.footage import Footage
from operadata.media.recompressed import Recompressed
from operadata.media.timeline import Passage

FAINT = 0.5
"""The share of `min_confidence` at which a detection gets a closer look, and at which a known face is followed."""
SCAN_PIXELS = (224, 320, 448, 640)
VIEW_PIXELS = 128
VIEWS = [(degrees, mirrored) for degrees in (0, -30, 30) for mirrored in (False, True)]
MAX_CANDIDATES = 8
MIRRORED_KEYPOINTS = [1, 0, 2, 4, 3]


class PaintedFinder(Finder):
    """`scan` returns confirmed faces only. `near` also returns faint ones, whose identity the tracker checks."""

    def __init__(self, faint: Finder, min_confidence: float) -> None:
        self._faint, self._needed = faint, min_confidence

    def detect(self, image: np.ndarray, in_region: bool) -> list[Face]:
        return self._faint.detect(image, in_region)

    def embed(self, image: np.ndarray, face: Face) -> np.ndarray | None:
        return self._faint.embed(image, face)

    def scan(self, image: np.ndarray) -> list[Face]:
        found = [face for pixels in SCAN_PIXELS for face in self.detect_resized(image, pixels)]
        confirmed = []
        for detections in _by_face(found)[:MAX_CANDIDATES]:
            first = detections[0]
            views = [face for view in VIEWS for face in self._view(image, first.centre, first.size, VIEW_PIXELS, *view)]
            same = detections + [face for face in views if _is_same(face, first)]
            sure = [face for face in same if face.confidence >= self._needed and can_be_aligned(face)]
            if len(sure) >= 2:
                confirmed.append(_merged(sure))
        return confirmed

    def near(self, image: np.ndarray, centre: np.ndarray, size: float, pixels: int, roll: float = 0) -> list[Face]:
        found = [face for mirrored in (False, True) for face in self._view(image, centre, size, pixels, roll, mirrored)]
        return [_merged(detections) for detections in _by_face([face for face in found if can_be_aligned(face)])]

    def _view(
        self, image: np.ndarray, centre: np.ndarray, size: float, pixels: int, degrees: float, mirrored: bool
    ) -> list[Face]:
        """Returns the faces around `centre`, detected after undoing a tilt of `degrees`."""
        scale = pixels / (size * REGION)
        matrix = cv2.getRotationMatrix2D(centre.tolist(), degrees, scale)
        matrix[:, 2] += (pixels - 1) / 2 - centre
        if mirrored:
            matrix[0] = [0, 0, pixels - 1] - matrix[0]
        back, faces = cv2.invertAffineTransform(matrix), []
        for face in self.detect(warp(image, matrix, pixels), in_region=True):
            middle, half = transform(face.centre, back), (face.box[2:] - face.centre) / scale
            keypoints = transform(face.keypoints[MIRRORED_KEYPOINTS] if mirrored else face.keypoints, back)
            faces.append(Face(np.concatenate([middle - half, middle + half]), keypoints, face.confidence))
        return faces


def painted_finder(finder: Finder | None) -> PaintedFinder | None:
    """Returns the slower search with the same models, or None if the detector gives no confidence."""
    if finder is None or finder.min_confidence is None:
        return None
    faint = copy(finder)
    faint.min_confidence = finder.min_confidence * FAINT
    return PaintedFinder(faint, finder.min_confidence)


def painted_start(
    finder: Finder | None, footage: Footage | Recompressed, passage: Passage
) -> tuple[PaintedFinder, int] | None:
    """Returns the slower finder and a frame to start from, if it sees a face in two probe frames or in a still."""
    if painted := painted_finder(finder):
        probes = sorted(set(passage.probe_frames().tolist()))
        seen = list(islice((index for index, image in footage.frames(probes) if painted.scan(image)), 2))
        if len(seen) == min(2, len(probes)):
            return painted, seen[0]
    return None


def _is_same(face: Face, other: Face) -> bool:
    return bool(np.linalg.norm(face.centre - other.centre) < other.size / 2 and 0.5 < face.size / other.size < 2)


def _by_face(detections: list[Face]) -> list[list[Face]]:
    """Groups the detections of each face. The surest group comes first, as does the surest detection in each."""
    groups: list[list[Face]] = []
    for face in sorted(detections, key=lambda face: -face.confidence):
        if group := next((group for group in groups if _is_same(face, group[0])), None):
            group.append(face)
        else:
            groups.append([face])
    return groups


def _merged(detections: list[Face]) -> Face:
    """Returns the mean of one face's detections, weighted by confidence, with the highest confidence."""
    weights = [face.confidence for face in detections]
    box = np.average([face.box for face in detections], axis=0, weights=weights)
    return Face(box, np.average([face.keypoints for face in detections], axis=0, weights=weights), max(weights))
