"""Motion in a window: small aligned faces, and 144 features a frame from keypoints and optical flow.

Nothing is smoothed, because jitter is evidence. Lengths are in eye distances.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from operadata.faces.geometry import Face, aligned_crop, alignment, scale_of, template, transform
from operadata.schemas import FACE_PIXELS, MOTION_FEATURES, MOTION_FRAMES, MOUTH_PIXELS

MARGIN = 1.25
MAX_GAP = 5
_TEMPLATE = template(FACE_PIXELS, MARGIN)
EYE_DISTANCE = float(np.linalg.norm(_TEMPLATE[1] - _TEMPLATE[0]))
MOUTH = np.s_[..., FACE_PIXELS - MOUTH_PIXELS :, (FACE_PIXELS - MOUTH_PIXELS) // 2 : (FACE_PIXELS + MOUTH_PIXELS) // 2]
LIPS = np.s_[:, 65:85, 38:58]
OPENING = 15
"""The feature that measures how far the mouth is open. It and all later ones are computed from pixels."""


@dataclass(frozen=True)
class Sighting:
    """One frame's share of a window."""

    face: Face
    pixels: np.ndarray

    @classmethod
    def of(cls, image: np.ndarray, face: Face) -> "Sighting":
        return cls(face, cv2.cvtColor(aligned_crop(image, face, FACE_PIXELS, MARGIN), cv2.COLOR_RGB2GRAY))


@dataclass(frozen=True)
class Motion:
    faces: np.ndarray
    """(50, 96, 96) grey."""
    features: np.ndarray
    """(50, 144)."""
    mask: np.ndarray
    """(50,): false after a short window's end, and in gaps too long to bridge."""


def measure(sightings: Sequence[Sighting | None]) -> Motion | None:
    """The window's motion, or None if the face is missing for more than half of it."""
    seen = np.flatnonzero([sighting is not None for sighting in sightings])
    found = [sighting for sighting in sightings if sighting is not None]
    if len(found) * 2 <= len(sightings):
        return None
    ticks = np.arange(MOTION_FRAMES)
    after = np.searchsorted(seen, ticks).clip(max=len(seen) - 1)
    before = (np.searchsorted(seen, ticks, side="right") - 1).clip(min=0)
    mask = (ticks >= seen[0]) & (ticks <= seen[-1]) & (seen[after] - seen[before] <= MAX_GAP + 1)
    pixels = np.stack([sighting.pixels for sighting in found])
    blend = (np.interp(ticks, seen, np.arange(len(seen))) - before)[:, None, None]
    faces = (pixels[before] * (1 - blend) + pixels[after] * blend).round().astype(np.uint8) * mask[:, None, None]
    poses = np.stack([_pose(sighting.face) for sighting in found])
    poses[:, 12] = np.unwrap(poses[:, 12])
    poses = np.column_stack([np.interp(ticks, seen, column) for column in poses.T])
    velocities = np.diff(poses[:, :14], axis=0, prepend=poses[:1, :14])
    velocities[:, 10:12] *= np.exp(poses[:, 13:14]) / EYE_DISTANCE
    features = np.zeros((MOTION_FRAMES, MOTION_FEATURES), np.float32)
    features[:, :14] = velocities * _follows(mask)[:, None]
    features[:, 14] = poses[:, 14] * mask
    features[:, OPENING:] = pixel_features(faces, mask)
    return Motion(faces, features, mask)


def pixel_features(faces: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """(50, 129): the mouth's opening, then mean flow on a 4×8 grid over the mouth and an 8×4 grid over the face."""
    features = np.zeros((len(faces), MOTION_FEATURES - OPENING), np.float32)
    skin = np.median(faces[MOUTH].reshape(len(faces), -1), axis=1)[:, None, None] + 1
    features[:, 0] = (0.75 - faces[LIPS] / skin).clip(0).sum(axis=(1, 2)) / EYE_DISTANCE**2 * mask
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    flow.setFinestScale(1)
    for tick in np.flatnonzero(_follows(mask)):
        field = flow.calc(faces[tick - 1], faces[tick], None) / EYE_DISTANCE  # type: ignore[call-overload]
        mouth = cv2.resize(field[MOUTH[1:]], (8, 4), interpolation=cv2.INTER_AREA)
        whole = cv2.resize(field, (4, 8), interpolation=cv2.INTER_AREA)
        features[tick, 1:] = np.concatenate([mouth.ravel(), whole.ravel()])
    return features


def _follows(mask: np.ndarray) -> np.ndarray:
    """Frames that have a frame before them."""
    return mask & np.concatenate([[False], mask[:-1]])


def _pose(face: Face) -> np.ndarray:
    """Ten aligned keypoint coordinates; the face's x, y, rotation and log scale; the mouth's width."""
    matrix = alignment(face, FACE_PIXELS, MARGIN)
    points = transform(face.keypoints, matrix) / EYE_DISTANCE
    placement = [*face.keypoints.mean(axis=0), np.arctan2(matrix[1, 0], matrix[0, 0]), np.log(scale_of(matrix))]
    return np.array([*points.ravel(), *placement, np.linalg.norm(points[4] - points[3])])
