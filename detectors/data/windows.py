"""One two-second window of motion and sound: its stored form, its perturbation and its collation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from detectors.data.batch import Windows
from detectors.data.perturbations import Step, applied
from operadata.extraction.motion import MOUTH, OPENING, pixel_features
from operadata.faces.geometry import CROP_SIZE
from operadata.schemas import FACE_PIXELS, MEL_BANDS, MEL_FRAMES, MOTION_FEATURES, MOTION_FRAMES

STACK, MEL_STACK = 5, 16
"""Five video frames last as long as 16 mel frames."""
MEL_STARTS = np.arange(MOTION_FRAMES - STACK + 1) * MEL_STACK // STACK
MIN_PAIRS = 5
"""A window with fewer runs of both face and sound counts as having no sound."""
MOTION = np.dtype(
    [
        ("features", "f4", (MOTION_FRAMES, MOTION_FEATURES)),
        ("mask", "?", MOTION_FRAMES),
        ("faces", "u1", (MOTION_FRAMES, FACE_PIXELS, FACE_PIXELS)),
    ]
)
AUDIO = np.dtype([("mel", "f4", (MEL_BANDS, MEL_FRAMES)), ("mask", "?", MEL_FRAMES)])


def paired_runs(seen: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """Given the (..., 50) face mask and (..., 160) sound mask, returns the (..., 46) five-frame runs with both."""
    with_sound = sliding_window_view(heard, MEL_STACK, -1).all(-1)[..., MEL_STARTS]
    return sliding_window_view(seen, STACK, -1).all(-1) & with_sound


@dataclass(frozen=True)
class Window:
    faces: np.ndarray
    features: np.ndarray
    mask: np.ndarray
    mel: np.ndarray
    paired: np.ndarray

    @classmethod
    def from_records(cls, motion: np.ndarray, audio: np.ndarray | None) -> "Window":
        audio = np.zeros((), AUDIO) if audio is None else audio
        paired = paired_runs(motion["mask"], audio["mask"])
        return cls(motion["faces"], motion["features"], motion["mask"], audio["mel"], paired)

    def perturbed(self, steps: Sequence[Step], rng: np.random.Generator, flow: bool = True) -> "Window":
        """Returns the perturbed window. Faces are enlarged to a crop's size first, so that a level is as severe."""
        if not steps:
            return self
        faces = self.faces.copy()
        for frame in np.flatnonzero(self.mask):
            large = cv2.resize(faces[frame], (CROP_SIZE, CROP_SIZE), interpolation=cv2.INTER_CUBIC)
            if (changed := applied(steps, large, rng)) is large:
                return self
            faces[frame] = cv2.resize(changed, (FACE_PIXELS, FACE_PIXELS), interpolation=cv2.INTER_AREA)
        if flow:
            return replace(self, faces=faces, features=remeasured(self.features, faces, self.mask))
        features = self.features.copy()
        features[:, OPENING:] = np.nan
        return replace(self, faces=faces, features=features)


def remeasured(features: np.ndarray, faces: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Returns the motion features, with the pixel-based ones recomputed from `faces`."""
    return np.concatenate([features[:, :OPENING], pixel_features(faces, mask)], axis=1)


def stacked(windows: Sequence[Window | None]) -> Windows | None:
    """Collates each crop's window, or None, into tensors that hold each distinct window once."""
    distinct = {id(window): window for window in windows if window}
    if not distinct:
        return None
    places = {key: place for place, key in enumerate(distinct)}
    names = ("faces", "features", "mask", "mel", "paired")
    tensors = {name: torch.from_numpy(np.stack([getattr(w, name) for w in distinct.values()])) for name in names}
    index = torch.tensor([places.get(id(window), -1) for window in windows])
    return Windows(index=index, mouths=tensors["faces"][MOUTH] / 255, **tensors)
