"""Re-encodes footage with H.264, to test detectors on compressed video."""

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
    """A re-encoded copy whose frames keep their original indices, times and sizes."""

    times: np.ndarray
    continuous: bool
    copy: Footage
    shapes: dict[int, tuple[int, ...]]
    """The original shape of each copied frame, keyed by its original index, in the copy's order."""

    def frames(self, indices: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
        numbers = np.fromiter(self.shapes, int)
        for position, image in self.copy.frames(np.flatnonzero(np.isin(numbers, indices)).tolist()):
            height, width = self.shapes[numbers[position]][:2]
            yield int(numbers[position]), _fit_to_size(image, height, width)


@contextmanager
def recompressed(footage: Footage, indices: Sequence[int], crf: int) -> Iterator[Recompressed]:
    """Yields a temporary copy of the frames at `indices`, encoded at quality `crf`."""
    shapes = {}

    def images() -> Iterator[np.ndarray]:
        for index, image in footage.frames(indices):
            shapes[int(index)] = image.shape
            yield _fit_to_size(image, footage.height + footage.height % 2, footage.width + footage.width % 2)

    with tempfile.TemporaryDirectory() as folder:
        write_video(path := Path(folder, "copy.mp4"), images(), None, crf)
        yield Recompressed(footage.times, footage.continuous, open_footage(path)[0], shapes)


def _fit_to_size(image: np.ndarray, height: int, width: int) -> np.ndarray:
    """Pads or crops by one pixel, since H.264 needs even sides. An image that differs by more is resized."""
    shortfall = np.array([height, width]) - image.shape[:2]
    if np.abs(shortfall).max() > 1:
        return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    return np.pad(image, [(0, max(shortfall[0], 0)), (0, max(shortfall[1], 0)), (0, 0)], "edge")[:height, :width].copy()
