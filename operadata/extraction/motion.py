"""Measures motion in a window: small aligned faces, and 144 features a frame from keypoints and optical flow.

Nothing is smoothed, because jitter can reveal a fake. Lengths are in eye distances.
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
    """The face in one frame of a window, and its aligned greyscale crop."""

    face: Face
    pixels: np.ndarray

    @classmethod
    def of(cls, image: np.ndarray, face: Face) -> "Sighting":
        return cls(face, cv2.cvtColor(aligned_crop(image, face, FACE_PIXELS, MARGIN), cv2.COLOR_RGB2GRAY))


@dataclass(frozen=True)
class Motion:
    faces: np.ndarray
    """The aligned greyscale faces, (50, 96, 96)."""
    features: np.ndarray
    """The motion features, (50, 144)."""
    mask: np.ndarray
    """50 flags, false after the end of a short window and in gaps too long to interpolate."""


def measure(sightings: Sequence[Sighting | None]) -> Motion | None:
    """Returns the window's motion, or None if the face is missing for more than half of it."""
    seen = np.flatnonzero([sighting is not None for sighting in sightings])
    found = [sighting for sighting in sightings if sighting is not None]
    if len(found) * 2 <= len(sightings):
        return None
    frames = np.arange(MOTION_FRAMES)
    after = np.searchsorted(seen, frames).clip(max=len(seen) - 1)
    before = (np.searchsorted(seen, frames, side="right") - 1).clip(min=0)
    mask = (frames >= seen[0]) & (frames <= seen[-1]) & (seen[after] - seen[before] <= MAX_GAP + 1)
    pixels = np.stack([sighting.pixels for sighting in found])
    blend = (np.interp(frames, seen, np.arange(len(seen))) - before)[:, None, None]
    faces = (pixels[before] * (1 - blend) + pixels[after] * blend).round().astype(np.uint8) * mask[:, None, None]
    poses = np.stack([_pose(sighting.face) for sighting in found])
    poses[:, 12] = np.unwrap(poses[:, 12])
    poses = np.column_stack([np.interp(frames, seen, column) for column in poses.T])
    velocities = np.diff(poses[:, :14], axis=0, prepend=poses[:1, :14])
    velocities[:, 10:12] *= np.exp(poses[:, 13:14]) / EYE_DISTANCE
    features = np.zeros((MOTION_FRAMES, MOTION_FEATURES), np.float32)
    features[:, :14] = velocities * _has_previous(mask)[:, None]
    features[:, 14] = poses[:, 14] * mask
    features[:, OPENING:] = pixel_features(faces, mask)
    return Motion(faces, features, mask)


def pixel_features(faces: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Returns (50, 129): the mouth's opening, then mean optical flow on a 4×8 mouth grid and an 8×4 face grid."""
    features = np.zeros((len(faces), MOTION_FEATURES - OPENING), np.float32)
    skin = np.median(faces[MOUTH].reshape(len(faces), -1), axis=1)[:, None, None] + 1
    features[:, 0] = (0.75 - faces[LIPS] / skin).clip(0).sum(axis=(1, 2)) / EYE_DISTANCE**2 * mask
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    flow.setFinestScale(1)
    for frame in np.flatnonzero(_has_previous(mask)):
        field = flow.calc(faces[frame - 1], faces[frame], None) / EYE_DISTANCE  # type: ignore[call-overload]
        mouth = cv2.resize(field[MOUTH[1:]], (8, 4), interpolation=cv2.INTER_AREA)
        whole = cv2.resize(field, (4, 8), interpolation=cv2.INTER_AREA)
        features[frame, 1:] = np.concatenate([mouth.ravel(), whole.ravel()])
    return features


def _has_previous(mask: np.ndarray) -> np.ndarray:
    """Returns a mask of the valid frames whose previous frame is also valid."""
    return mask & np.concatenate([[False], mask[:-1]])


def _pose(face: Face) -> np.ndarray:
    """Returns ten aligned keypoint coordinates, the face's x, y, rotation and log scale, and the mouth's width."""
    matrix = alignment(face, FACE_PIXELS, MARGIN)
    points = transform(face.keypoints, matrix) / EYE_DISTANCE
    placement = [*face.keypoints.mean(axis=0), np.arctan2(matrix[1, 0], matrix[0, 0]), np.log(scale_of(matrix))]
    return np.array([*points.ravel(), *placement, np.linalg.norm(points[4] - points[3])])
