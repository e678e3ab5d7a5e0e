"""A face's position in a frame, and the geometry of its aligned crop."""

from dataclasses import dataclass

import cv2
import numpy as np

CROP_SIZE = 256
CROP_MARGIN = 1.3

# ArcFace's template on the unit square: the eyes, the nose's tip and the mouth's corners, image-left first.
TEMPLATE = (
    np.array([[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]) / 112
)
# Where a detector's box typically lies on that square.
TEMPLATE_BOX = np.array([0.17, 0.08, 0.83, 1.0])


@dataclass(frozen=True)
class Face:
    """A detected face. `box` is (x0, y0, x1, y1) and `keypoints` is (5, 2), in pixels of the upright frame."""

    box: np.ndarray
    keypoints: np.ndarray
    confidence: float = 1.0
    measured: bool = True
    """False when the keypoints are only the template, placed in the box."""

    @classmethod
    def from_keypoints(cls, keypoints: np.ndarray) -> "Face":
        to_frame = similarity(TEMPLATE, keypoints)
        centre = transform(TEMPLATE_BOX.reshape(2, 2).mean(axis=0), to_frame)
        half = (TEMPLATE_BOX[2:] - TEMPLATE_BOX[:2]) * scale_of(to_frame) / 2
        return cls(np.concatenate([centre - half, centre + half]), keypoints)

    @classmethod
    def from_centre(cls, x: float, y: float, width: float, confidence: float = 1.0) -> "Face":
        """Returns an upright face of typical proportions."""
        side = width / (TEMPLATE_BOX[2] - TEMPLATE_BOX[0])
        corners = TEMPLATE_BOX.reshape(2, 2)
        offset = np.array([x, y]) - corners.mean(axis=0) * side
        return cls((corners * side + offset).ravel(), TEMPLATE * side + offset, confidence, measured=False)

    @classmethod
    def filling(cls, width: int, height: int) -> "Face":
        """Returns the face whose aligned crop is the whole image."""
        side = max(width, height)
        keypoints = (template() + 0.5) * side / CROP_SIZE - 0.5 + (np.array([width, height]) - side) / 2
        return cls(np.array([0.0, 0, width, height]), keypoints, measured=False)

    @property
    def centre(self) -> np.ndarray:
        return (self.box[:2] + self.box[2:]) / 2

    @property
    def width(self) -> float:
        return float(self.box[2] - self.box[0])

    @property
    def size(self) -> float:
        """The box's longer side."""
        return float((self.box[2:] - self.box[:2]).max())

    @property
    def roll(self) -> float:
        """The head's tilt in the picture, in degrees clockwise from upright."""
        matrix = similarity(TEMPLATE, self.keypoints)
        sine, cosine = matrix[1, 0], matrix[0, 0]
        radians = np.arctan2(sine, cosine)
        return float(np.degrees(radians))

    @property
    def keypoint_scale(self) -> float:
        """The face's size according to its keypoints, relative to its box. It is near 1 for a correct detection."""
        return scale_of(similarity(TEMPLATE, self.keypoints)) / self.size

    def rotated_back(self, turns: int, side: int) -> "Face":
        """Maps a face found in `np.rot90(image, turns)` back to the square `image` of `side` pixels."""
        points = np.vstack([self.box.reshape(2, 2), self.keypoints])
        for _ in range(turns % 4):
            points = np.column_stack([side - 1 - points[:, 1], points[:, 0]])
        return Face(np.sort(points[:2], axis=0).ravel(), points[2:], self.confidence, self.measured)

    def moved(self, scale: float | np.ndarray, offset: np.ndarray) -> "Face":
        """Returns the same face after its frame is scaled and then shifted."""
        box = (self.box.reshape(2, 2) * scale + offset).ravel()
        return Face(box, self.keypoints * scale + offset, self.confidence, self.measured)


def similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Returns the (2, 3) least-squares similarity transform from `source` points to `target` points."""
    a, b = source @ [1, 1j], target @ [1, 1j]
    spread = a - a.mean()
    turn = np.vdot(spread, b - b.mean()) / np.vdot(spread, spread)
    shift = b.mean() - turn * a.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def transform(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return points @ matrix[:, :2].T + matrix[:, 2]


def scale_of(matrix: np.ndarray) -> float:
    return float(np.hypot(matrix[0, 0], matrix[1, 0]))


def template(size: int = CROP_SIZE, margin: float = CROP_MARGIN) -> np.ndarray:
    """Returns the positions of the five keypoints in an aligned crop."""
    return ((TEMPLATE - 0.5) / margin + 0.5) * size


def alignment(face: Face, size: int = CROP_SIZE, margin: float = CROP_MARGIN) -> np.ndarray:
    """Returns the (2, 3) matrix from frame pixels to crop pixels."""
    return similarity(face.keypoints, template(size, margin))


def warp(image: np.ndarray, matrix: np.ndarray, size: int) -> np.ndarray:
    """Warps the image into a square of `size` pixels. Strong downscaling is supersampled to avoid aliasing."""
    factor = max(1, min(8, round(1 / scale_of(matrix))))
    dense = matrix * factor
    dense[:, 2] += (factor - 1) / 2
    crop = cv2.warpAffine(image, dense, (size * factor, size * factor), borderMode=cv2.BORDER_REPLICATE)
    return crop if factor == 1 else cv2.resize(crop, (size, size), interpolation=cv2.INTER_AREA)


def aligned_crop(image: np.ndarray, face: Face, size: int = CROP_SIZE, margin: float = CROP_MARGIN) -> np.ndarray:
    return warp(image, alignment(face, size, margin), size)


def square(image: np.ndarray, centre: np.ndarray, side: float, pixels: int) -> np.ndarray:
    """Returns the axis-aligned square of `side` pixels around `centre`, resized to `pixels`."""
    scale = pixels / side
    return warp(image, np.column_stack([np.eye(2) * scale, (side / 2 - centre) * scale]), pixels)
