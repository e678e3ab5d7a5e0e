"""Crops in any order, as batches, without holding them in memory."""

import hashlib
import os
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import cv2
import numpy as np
import pandas as pd
import torch

from detectors.batch import Batch
from detectors.perturbations import Change, applied, unchanged
from detectors.windows import Window, stacked
from operadata.clips import REAL
from operadata.media.images import from_bytes

PIECES = ("image", "motion", "audio")
"""Of a crop, in the spool. Each has the columns `<piece>_at`, `<piece>_bytes` (0 if absent) and `<piece>_hash`."""


@dataclass(frozen=True)
class Crops:
    """`rows` has one row per crop, with `dataset`, `clip_id`, `frame_index` and whatever its clip's row had."""

    rows: pd.DataFrame
    spool: int

    def __len__(self) -> int:
        return len(self.rows)

    def has(self, piece: str) -> pd.Series:
        return self.rows[f"{piece}_bytes"] > 0

    def where(self, keep: pd.Series) -> "Crops":
        return Crops(self.rows[keep].reset_index(drop=True), self.spool)

    def of_clips(self, clips: pd.DataFrame) -> "Crops":
        """The crops of these clips, each with its clip's columns."""
        return Crops(self.rows.merge(clips, on=["dataset", "clip_id"]), self.spool)

    def thinned(self, most: int) -> "Crops":
        """At most this many crops of each clip, evenly spaced."""
        clips = self.rows.groupby(["dataset", "clip_id"])["frame_index"]
        return self.where(_evenly(clips.cumcount(), clips.transform("size"), most))

    def at_most(self, count: int) -> "Crops":
        """Evenly spaced, so that every clip keeps its share."""
        return self.where(pd.Series(_evenly(np.arange(len(self)), len(self), count), self.rows.index))

    def judged(self, most: int | None, balanced: bool) -> "Crops":
        """As a validation or test set: `thinned`, then with each dataset's larger class thinned to its smaller."""
        crops = self.thinned(most) if most else self
        if not balanced:
            return crops
        classes = crops.rows.groupby(["dataset", "label"])["frame_index"]
        size = classes.transform("size")
        return crops.where(_evenly(classes.cumcount(), size, size.groupby(crops.rows["dataset"]).transform("min")))

    def reals(self) -> "Crops":
        return self.where(self.rows["label"] == REAL)

    def one_per_window(self) -> "Crops":
        return self.where(~self.rows["motion_at"].duplicated())

    def digest(self, *columns: str) -> str:
        """Changes with the content, its order and the named columns."""
        hashes = pd.util.hash_pandas_object(self.rows[[*(f"{p}_hash" for p in PIECES), *columns]], index=False)
        return hashlib.sha256(hashes.to_numpy().tobytes()).hexdigest()

    def batches(
        self,
        size: int,
        batch: int,
        order: np.ndarray | None = None,
        change: Change = unchanged,
        seed: int | None = None,
        windows: bool = False,
    ) -> Iterator[Batch]:
        """Without a `seed`, `change` is seeded by the content, so that every detector sees the same result."""
        order = np.arange(len(self)) if order is None else order
        columns = {
            f"{p}_{fact}": self.rows[f"{p}_{fact}"].to_numpy() for p in PIECES for fact in ("at", "bytes", "hash")
        }
        labels = self.rows["label"].to_numpy()

        def read(piece: str, draw: int) -> bytes:
            return os.pread(self.spool, columns[f"{piece}_bytes"][order[draw]], columns[f"{piece}_at"][order[draw]])

        def random(piece: str, draw: int) -> np.random.Generator:
            return np.random.default_rng(columns[f"{piece}_hash"][order[draw]] if seed is None else [seed, draw])

        def load_image(draw: int) -> list[np.ndarray]:
            image, rng = from_bytes(read("image", draw)), random("image", draw)
            versions = [image] if change is unchanged else [image, applied(change(rng), image, rng)]
            return [cv2.resize(version, (size, size), interpolation=cv2.INTER_AREA) for version in versions]

        def load_window(draw: int) -> Window:
            rng = random("motion", draw)
            return Window.unpack(read("motion", draw), read("audio", draw)).perturbed(change(rng), rng)

        def window_key(draw: int) -> int | None:
            """Equal for the draws that see the same pixels."""
            if not (windows and columns["motion_bytes"][order[draw]]):
                return None
            return columns["motion_at"][order[draw]] if seed is None or change is unchanged else draw

        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            loading: dict[int | None, Future[Window]] = {}

            def begin(start: int) -> tuple[Iterator[list[np.ndarray]], list[Future[Window] | None], np.ndarray]:
                nonlocal loading
                draws = range(start, min(start + batch, len(order)))
                keys = {draw: window_key(draw) for draw in draws}
                wanted = {key: draw for draw, key in keys.items() if key is not None}
                loading = {key: loading.get(key) or pool.submit(load_window, draw) for key, draw in wanted.items()}
                return pool.map(load_image, draws), [loading.get(key) for key in keys.values()], labels[order[draws]]

            # Taken in pairs, each batch loads while the one before it is in use.
            for (images, futures, truth), _ in pairwise(map(begin, range(0, len(order) + batch, batch))):
                tensors = [torch.from_numpy(np.stack(v)).permute(0, 3, 1, 2) / 255 for v in zip(*images, strict=True)]
                around = stacked([future.result() if future else None for future in futures])
                yield Batch(tensors[-1], tensors[0], torch.tensor(truth).float(), around)


def _evenly(place: Any, size: Any, most: Any) -> Any:
    """Whether each place, of `size` in all, is one of `most` that are evenly spaced."""
    return (place * most + size // 2) % size < most
