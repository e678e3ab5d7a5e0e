"""Per-clip summaries for the identity and shortcut audits."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from operadata.extraction.motion import OPENING, Motion
from operadata.faces.geometry import Face
from operadata.faces.tracking import Tracker, look
from operadata.media.writer import FPS

FRAMES = 5
GRID = 64
MAX_LAG = 10


class PictureCues:
    """Collects cues from the kept frames among `indices`, which span the clip."""

    def __init__(self, indices: np.ndarray, embed: bool) -> None:
        self.indices = set(indices.tolist())
        self._embed = embed
        self._embeddings: list[np.ndarray] = []
        self._looks: list[np.ndarray] = []
        self._pictures: list[np.ndarray] = []
        self._outside = np.ones((GRID, GRID), bool)

    def add(self, index: int, image: np.ndarray, face: Face, tracker: Tracker) -> None:
        if index not in self.indices and self._looks:
            return
        if self._embed and (embedding := tracker.embed(image, face)) is not None:
            self._embeddings.append(embedding)
        self._looks.append(look(image, face))
        self._pictures.append(cv2.resize(image, (GRID, GRID), interpolation=cv2.INTER_AREA).astype(np.float32))
        corners = (face.centre + np.array([[-0.7], [0.7]]) * face.size) * GRID / image.shape[1::-1]
        (left, top), (right, bottom) = corners.clip(0, GRID).round().astype(int)
        self._outside[top:bottom, left:right] = False

    def row(self) -> dict[str, Any]:
        pictures = np.stack(self._pictures)
        return {
            "embedding": _unit(np.mean(self._embeddings, axis=0)) if self._embeddings else None,
            "look": _unit(np.mean(self._looks, axis=0)),
            "movement": _movement(pictures),
            "background": _background(pictures, self._outside),
        }


def spectrum(mels: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    heard = np.concatenate([mel[:, mask] for mel, mask in mels], axis=1)
    return np.concatenate([heard.mean(axis=1), heard.std(axis=1)])


def audio_lag_s(windows: Sequence[tuple[np.ndarray, Motion]]) -> float | None:
    """From each window's log-mel and motion. Positive when the sound comes after the lips."""
    curve = np.zeros(2 * MAX_LAG + 1)
    for mel, motion in windows:
        ticks = np.arange(len(motion.mask))
        loudness = np.interp(ticks, np.linspace(0, len(ticks), mel.shape[1], endpoint=False), mel.mean(axis=0))
        heard, seen = ((x - x[motion.mask].mean()) * motion.mask for x in (loudness, motion.features[:, OPENING]))
        middle = len(ticks) - 1
        curve += np.correlate(_unit(heard), _unit(seen), "full")[middle - MAX_LAG : middle + MAX_LAG + 1]
    return (int(curve.argmax()) - MAX_LAG) / FPS if curve.any() else None


def _movement(pictures: np.ndarray) -> np.ndarray | None:
    if len(pictures) != FRAMES:
        return None
    small = np.stack([cv2.resize(picture.mean(axis=2), (8, 8), interpolation=cv2.INTER_AREA) for picture in pictures])
    return _unit((small - small.mean(axis=0)).ravel())


def _background(pictures: np.ndarray, outside: np.ndarray) -> np.ndarray | None:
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
