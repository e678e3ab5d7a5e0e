"""Turning the crop store's bytes into batches, on threads."""

import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, pairwise

import cv2
import numpy as np
import pandas as pd
import torch

from detectors.data.batch import Batch
from detectors.data.perturbations import Change, applied, unchanged
from detectors.data.windows import Window, stacked
from operadata.media.images import from_bytes

PIECES = ("image", "motion", "audio")
"""What is stored of a crop. Each has the columns `<piece>_at`, `<piece>_bytes` (0 if absent) and `<piece>_hash`."""
_Decoded = tuple[np.ndarray | None, np.ndarray]
"""A crop as it is stored, if it is needed, and at the detector's size."""


@dataclass(frozen=True)
class Needs:
    """What to load of each crop."""

    size: int
    image: bool = True
    """Without it, the images are black."""
    windows: bool = False
    flow: bool = True
    """Without it, a perturbed window's features from pixels are NaN. Measuring them is half of the work on one."""


@dataclass(frozen=True)
class _Pending:
    images: Iterator[list[np.ndarray]]
    windows: list[Future[Window] | None]
    labels: np.ndarray

    def batch(self) -> Batch:
        tensors = [torch.from_numpy(np.stack(v)).permute(0, 3, 1, 2) / 255 for v in zip(*self.images, strict=True)]
        around = stacked([future.result() if future else None for future in self.windows])
        return Batch(tensors[-1], tensors[0], torch.tensor(self.labels).float(), around)


class Loader:
    """A draw is a position in `rows`. Without a `seed`, a change is seeded by the content, alike for every detector."""

    def __init__(self, rows: pd.DataFrame, store: int, needs: Needs, seed: int | None = None) -> None:
        self._columns = {(p, fact): rows[f"{p}_{fact}"].to_numpy() for p in PIECES for fact in ("at", "bytes", "hash")}
        self._labels, self._store, self._needs, self._seed = rows["label"].to_numpy(), store, needs, seed

    def batches(self, groups: Iterable[range], changes: Sequence[Change]) -> Iterator[Batch]:
        """Each group of draws under each change in turn. A group is decoded once for all of them."""
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            pending = chain.from_iterable(self._submitted(pool, draws, changes) for draws in groups)
            # Taken in pairs, each batch loads while the one before it is in use.
            for current, _ in pairwise(chain(pending, [None])):
                assert current
                yield current.batch()

    def _submitted(self, pool: ThreadPoolExecutor, draws: range, changes: Sequence[Change]) -> Iterator[_Pending]:
        # Tasks start in order, so waiting for an earlier one cannot deadlock.
        decoded = [pool.submit(self._image, draw) for draw in draws]
        unpacked: dict[int, Future[Window]] = {}
        for change in changes:
            images = pool.map(self._versions, draws, decoded, [change] * len(draws))
            keys = [self._window_key(draw, change) for draw in draws]
            windows = {}
            for key, draw in dict(zip(keys, draws, strict=True)).items():
                if key is not None:
                    if (place := self._columns["motion", "at"][draw]) not in unpacked:
                        unpacked[place] = pool.submit(self._window, draw)
                    windows[key] = pool.submit(self._changed_window, draw, unpacked[place], change)
            yield _Pending(images, [None if key is None else windows[key] for key in keys], self._labels[draws])

    def _window_key(self, draw: int, change: Change) -> int | None:
        """Equal for the draws that see the same pixels."""
        if not (self._needs.windows and self._columns["motion", "bytes"][draw]):
            return None
        return self._columns["motion", "at"][draw] if self._seed is None or change is unchanged else draw

    def _image(self, draw: int) -> _Decoded:
        if not self._needs.image:
            return None, np.zeros((self._needs.size, self._needs.size, 3), np.uint8)
        image = from_bytes(self._read("image", draw))
        return image, self._resized(image)

    def _window(self, draw: int) -> Window:
        return Window.unpack(self._read("motion", draw), self._read("audio", draw))

    def _versions(self, draw: int, decoded: Future[_Decoded], change: Change) -> list[np.ndarray]:
        """The crop as it is, then changed if it is to be."""
        image, clean = decoded.result()
        if image is None or change is unchanged:
            return [clean]
        rng = self._random("image", draw)
        return [clean, self._resized(applied(change(rng), image, rng))]

    def _resized(self, image: np.ndarray) -> np.ndarray:
        return cv2.resize(image, (self._needs.size, self._needs.size), interpolation=cv2.INTER_AREA)

    def _changed_window(self, draw: int, unpacked: Future[Window], change: Change) -> Window:
        rng = self._random("motion", draw)
        return unpacked.result().perturbed(change(rng), rng, self._needs.flow)

    def _read(self, piece: str, draw: int) -> bytes:
        return os.pread(self._store, self._columns[piece, "bytes"][draw], self._columns[piece, "at"][draw])

    def _random(self, piece: str, draw: int) -> np.random.Generator:
        return np.random.default_rng(self._columns[piece, "hash"][draw] if self._seed is None else [self._seed, draw])


def groups_of(count: int, most: int, windows: Sequence[int] = (), most_windows: int = 0) -> Iterator[range]:
    """Runs of at most `most` draws, which span at most `most_windows` of their `windows`, if those are given."""
    start, seen = 0, set[int]()
    for draw, window in enumerate(windows):
        if draw - start == most or (window not in seen and len(seen) == most_windows):
            yield range(start, draw)
            start, seen = draw, set()
        seen.add(window)
    yield from (range(first, min(first + most, count)) for first in range(start, count, most))
