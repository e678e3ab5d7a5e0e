"""Reads batches from the crop store on threads. Pixels stay uint8 until they reach the device."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

import cv2
import numpy as np
import pandas as pd
import torch
from torch import Tensor

from detectors.data.batch import Batch
from detectors.data.perturbations import Change, applied, unchanged
from detectors.data.records import Records
from detectors.data.windows import Window, stacked
from operadata.common.threads import cores
from operadata.faces.geometry import CROP_SIZE

PIECES = ("image", "motion", "audio")
"""What is stored of a crop. Each has the columns `<piece>_at`, its record number or `ABSENT`, and `<piece>_hash`."""
ABSENT = -1
IMAGE = np.dtype(("u1", (CROP_SIZE, CROP_SIZE, 3)))
MAX_THREADS = 16
"""Each thread loads one batch ahead, so this also limits the memory."""
CPU = torch.device("cpu")


@dataclass(frozen=True)
class Needs:
    """What to load of each crop, and onto which device."""

    size: int
    image: bool = True
    """If false, the images are black."""
    windows: bool = False
    flow: bool = True
    """If false, a perturbed window's pixel-based features are NaN, which halves the cost of perturbing it."""
    clean: bool = True
    """If false, `Batch.clean` is just `Batch.images`, even in a perturbed batch."""
    device: torch.device = CPU


class Loader:
    """Loads batches of `rows`. Without a `seed`, each crop's content seeds its perturbation, alike for every model."""

    def __init__(self, rows: pd.DataFrame, store: Mapping[str, Records], needs: Needs, seed: int | None = None) -> None:
        self._records = {piece: rows[f"{piece}_at"].to_numpy() for piece in PIECES}
        self._hashes = {piece: rows[f"{piece}_hash"].to_numpy() for piece in PIECES}
        self._labels = rows["label"].to_numpy(np.float32)
        self._store, self._needs, self._seed = store, needs, seed
        self._pinned = needs.device.type == "cuda"

    def batches(self, groups: Iterable[range], changes: Sequence[Change]) -> Iterator[Batch]:
        """Yields a batch for each group of row numbers, under each change in turn."""
        threads = min(cores(), MAX_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            submitted = (pool.submit(self._load, rows, change) for rows in groups for change in changes)
            loading = deque(islice(submitted, threads))
            while loading:
                batch = loading.popleft().result()
                loading.extend(islice(submitted, 1))
                yield batch.to(self._needs.device).with_pixels(_to_float)

    def _load(self, rows: range, change: Change) -> Batch:
        """Returns the batch in main memory, with (B, size, size, 3) uint8 images."""
        images = self._empty_images(len(rows))
        clean = self._empty_images(len(rows)) if self._needs.clean and change is not unchanged else images
        if self._needs.image:
            for row, image, original in zip(rows, images.numpy(), clean.numpy(), strict=True):
                self._fill(row, change, image, None if clean is images else original)
        else:
            clean = images.zero_()
        labels = torch.tensor(self._labels[rows], pin_memory=self._pinned)
        windows = stacked(self._windows(rows, change)) if self._needs.windows else None
        return Batch(images, clean, labels, windows.apply(Tensor.pin_memory) if windows and self._pinned else windows)

    def _empty_images(self, count: int) -> Tensor:
        return torch.empty(count, self._needs.size, self._needs.size, 3, dtype=torch.uint8, pin_memory=self._pinned)

    def _fill(self, row: int, change: Change, image: np.ndarray, clean: np.ndarray | None) -> None:
        """Writes the perturbed crop into `image`, and the unperturbed one into `clean`."""
        records, number = self._store["image"], self._records["image"][row]
        if change is unchanged and self._needs.size == CROP_SIZE:
            records.read_into(number, image)
            return
        stored = changed = records.read(number)
        if change is not unchanged:
            rng = self._random("image", row)
            changed = applied(change(rng), stored, rng)
        _resize(changed, image)
        if clean is not None:
            _resize(image if changed is stored else stored, clean)

    def _windows(self, rows: range, change: Change) -> list[Window | None]:
        """Returns each crop's window. Crops share one object, unless augmentation perturbs each in its own way."""
        shared = self._seed is None or change is unchanged
        loaded: dict[int, Window | None] = {ABSENT: None}
        windows = []
        for row in rows:
            number = self._records["motion"][row]
            if number not in loaded or (number != ABSENT and not shared):
                loaded[number] = self._window(row, change)
            windows.append(loaded[number])
        return windows

    def _window(self, row: int, change: Change) -> Window:
        audio = self._records["audio"][row]
        window = Window.from_records(
            self._store["motion"].read(self._records["motion"][row]),
            None if audio == ABSENT else self._store["audio"].read(audio),
        )
        rng = self._random("motion", row)
        return window.perturbed(change(rng), rng, self._needs.flow)

    def _random(self, piece: str, row: int) -> np.random.Generator:
        return np.random.default_rng(self._hashes[piece][row] if self._seed is None else [self._seed, row])


def _resize(image: np.ndarray, out: np.ndarray) -> None:
    cv2.resize(image, out.shape[:2], out, interpolation=cv2.INTER_AREA)


def _to_float(images: Tensor) -> Tensor:
    """Converts (B, H, W, 3) uint8 to (B, 3, H, W) in [0, 1], in the channels-last memory format."""
    return images.permute(0, 3, 1, 2).float().div_(255)


def groups_of(count: int, most: int, windows: Sequence[int] = (), most_windows: int = 0) -> Iterator[range]:
    """Splits `count` rows into runs of at most `most`, each with at most `most_windows` distinct `windows` if given."""
    start, seen = 0, set[int]()
    for row, window in enumerate(windows):
        if row - start == most or (window not in seen and len(seen) == most_windows):
            yield range(start, row)
            start, seen = row, set()
        seen.add(window)
    yield from (range(first, min(first + most, count)) for first in range(start, count, most))
