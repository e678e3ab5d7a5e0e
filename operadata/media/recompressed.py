"""Footage as it looks after one more pass through H.264."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from operadata.media.footage import Footage, open_footage
from operadata.media.writer import write_video


@dataclass(frozen=True)
class Recompressed:
    """Its frames keep their numbers, times and sizes."""

    times: np.ndarray
    continuous: bool
    copy: Footage
    shapes: dict[int, tuple[int, ...]]
    """Of the frames in the copy, in its order, by their number in the original."""

    def frames(self, indices: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
        numbers = np.fromiter(self.shapes, int)
        for place, image in self.copy.frames(np.flatnonzero(np.isin(numbers, indices)).tolist()):
            height, width = self.shapes[numbers[place]][:2]
            yield int(numbers[place]), _fitted(image, height, width)


@contextmanager
def recompressed(footage: Footage, indices: Sequence[int], crf: int) -> Iterator[Recompressed]:
    """Of the frames at `indices`."""
    shapes = {}

    def images() -> Iterator[np.ndarray]:
        for index, image in footage.frames(indices):
            shapes[int(index)] = image.shape
            yield _fitted(image, footage.height + footage.height % 2, footage.width + footage.width % 2)

    with tempfile.TemporaryDirectory() as folder:
        write_video(path := Path(folder, "copy.mp4"), images(), None, crf)
        yield Recompressed(footage.times, footage.continuous, open_footage(path)[0], shapes)


def _fitted(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """H.264 wants even sides, so a pixel is added and later cut. Only loose frames of unlike sizes are resized."""
    lacking = np.array([height, width]) - image.shape[:2]
    if np.abs(lacking).max() > 1:
        return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    return np.pad(image, [(0, max(lacking[0], 0)), (0, max(lacking[1], 0)), (0, 0)], "edge")[:height, :width].copy()
