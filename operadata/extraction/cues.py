"""Per-clip summaries for the identity and shortcut audits."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from operadata.extraction.motion import OPENING, Motion
from operadata.faces.geometry import Face
from operadata.faces.tracking import Tracker, look
from operadata.media.writer import FPS

GRID = 64
MAX_LAG = 10


class PictureCues:
    """Collects cues from a passage's probe frames, so that they do not depend on how crops are sampled."""

    def __init__(self, probe_frames: np.ndarray, embed: bool) -> None:
        self.indices: list[int] = probe_frames.tolist()
        self._embed = embed
        self._thumbnails: dict[int, np.ndarray] = {}
        self._embeddings: list[np.ndarray] = []
        self._looks: list[np.ndarray] = []
        self._with_face: list[np.ndarray] = []
        self._outside = np.ones((GRID, GRID), bool)

    @property
    def has_face(self) -> bool:
        return bool(self._looks)

    def add_frame(self, index: int, image: np.ndarray) -> None:
        """Records a probe frame, whether or not it shows the person."""
        self._thumbnails[index] = _thumbnail(image)

    def add_face(self, index: int, image: np.ndarray, face: Face, tracker: Tracker) -> None:
        if self._embed and (embedding := tracker.embed(image, face)) is not None:
            self._embeddings.append(embedding)
        self._looks.append(look(image, face))
        self._with_face.append(self._thumbnails[index] if index in self._thumbnails else _thumbnail(image))
        corners = (face.centre + np.array([[-0.7], [0.7]]) * face.size) * GRID / image.shape[1::-1]
        (left, top), (right, bottom) = corners.clip(0, GRID).round().astype(int)
        self._outside[top:bottom, left:right] = False

    def row(self) -> dict[str, Any]:
        """Returns the image columns of the `cues` table."""
        moves = len(self._thumbnails) == len(set(self.indices)) > 1
        return {
            "embedding": _unit(np.mean(self._embeddings, axis=0)) if self._embeddings else None,
            "look": _unit(np.mean(self._looks, axis=0)),
            "movement": _movement([self._thumbnails[index] for index in self.indices]) if moves else None,
            "background": _background(np.stack(self._with_face), self._outside),
        }


def spectrum(mels: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Returns the mean and standard deviation of each log-mel band, over the frames that have audio."""
    audio = np.concatenate([mel[:, mask] for mel, mask in mels], axis=1)
    return np.concatenate([audio.mean(axis=1), audio.std(axis=1)])


def audio_lag_s(windows: Sequence[tuple[np.ndarray, Motion]]) -> float | None:
    """Returns the delay at which loudness best matches the mouth's opening. It is positive when the audio is late."""
    curve = np.zeros(2 * MAX_LAG + 1)
    for mel, motion in windows:
        ticks = np.arange(len(motion.mask))
        loudness = np.interp(ticks, np.linspace(0, len(ticks), mel.shape[1], endpoint=False), mel.mean(axis=0))
        audio, lips = ((x - x[motion.mask].mean()) * motion.mask for x in (loudness, motion.features[:, OPENING]))
        middle = len(ticks) - 1
        curve += np.correlate(_unit(audio), _unit(lips), "full")[middle - MAX_LAG : middle + MAX_LAG + 1]
    return (int(curve.argmax()) - MAX_LAG) / FPS if curve.any() else None


def _thumbnail(image: np.ndarray) -> np.ndarray:
    return cv2.resize(image, (GRID, GRID), interpolation=cv2.INTER_AREA).astype(np.float32)


def _movement(pictures: list[np.ndarray]) -> np.ndarray:
    """Returns a unit vector of how the frames differ from their mean at 8×8 pixels. Re-encoding preserves it."""
    small = np.stack([cv2.resize(picture.mean(axis=2), (8, 8), interpolation=cv2.INTER_AREA) for picture in pictures])
    return _unit((small - small.mean(axis=0)).ravel())


def _background(pictures: np.ndarray, outside: np.ndarray) -> np.ndarray | None:
    """Returns statistics of colour, detail and change for the pixels `outside` the face."""
    if not outside.any():
        return None
    pixels = pictures[:, outside]
    detail = np.abs(cv2.Laplacian(pictures[0].mean(axis=2), cv2.CV_32F))[outside]
    change = pixels.std(axis=0).mean(axis=1)
    levels = [0.1, 0.5, 0.9]
    colour = [*pixels.mean(axis=(0, 1)), *pixels.std(axis=(0, 1))]
    return np.array([*colour, *np.quantile(detail, levels), *np.quantile(change, levels)], np.float32)


def _unit(vector: np.ndarray) -> np.ndarray:
    return (vector / (np.linalg.norm(vector) + 1e-9)).astype(np.float32)
