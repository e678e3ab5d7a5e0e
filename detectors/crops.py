"""Crops read from Parquet, in any order, without holding them in memory."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch

from operadata.media.images import from_bytes
from operadata.tables import batches

Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Batch:
    images: torch.Tensor
    """(B, 3, size, size) RGB in [0, 1], perturbed if a change was asked for."""
    clean: torch.Tensor
    """The same crops, never perturbed."""
    labels: torch.Tensor
    """(B,): 1 for a fake."""

    def to(self, device: torch.device) -> "Batch":
        images = self.images.to(device)
        return Batch(images, images if self.clean is self.images else self.clean.to(device), self.labels.to(device))


@dataclass(frozen=True)
class Crops:
    """`rows` has one row per crop, with `dataset`, `clip_id`, `frame_index` and whatever its clip's row had."""

    rows: pd.DataFrame
    spool: int

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, keep: pd.Series) -> "Crops":
        return Crops(self.rows[keep].reset_index(drop=True), self.spool)

    def of_clips(self, clips: pd.DataFrame) -> "Crops":
        """The crops of these clips, each with its clip's columns."""
        return Crops(self.rows.merge(clips, on=["dataset", "clip_id"]), self.spool)

    def digest(self, *columns: str) -> str:
        """Changes with the pixels, their order and the named columns."""
        hashes = pd.util.hash_pandas_object(self.rows[["pixels", *columns]], index=False)
        return hashlib.sha256(hashes.to_numpy().tobytes()).hexdigest()

    def batches(
        self,
        size: int,
        batch: int,
        order: np.ndarray | None = None,
        change: Change | None = None,
        seed: int | None = None,
    ) -> Iterator[Batch]:
        """Without a `seed`, `change` is seeded by each crop's pixels, so that every detector sees the same result."""
        order = np.arange(len(self)) if order is None else order
        offsets, lengths, pixels, labels = (
            self.rows[name].to_numpy() for name in ("offset", "length", "pixels", "label")
        )

        def load(draw: int) -> list[np.ndarray]:
            row = order[draw]
            image = from_bytes(os.pread(self.spool, lengths[row], offsets[row]))
            versions = [image]
            if change:
                versions.append(change(image, np.random.default_rng(pixels[row] if seed is None else [seed, draw])))
            return [cv2.resize(version, (size, size), interpolation=cv2.INTER_AREA) for version in versions]

        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            coming = pool.map(load, range(min(batch, len(order))))
            for start in range(0, len(order), batch):
                loaded = list(coming)
                coming = pool.map(load, range(start + batch, min(start + 2 * batch, len(order))))
                tensors = [torch.from_numpy(np.stack(v)).permute(0, 3, 1, 2) / 255 for v in zip(*loaded, strict=True)]
                yield Batch(tensors[-1], tensors[0], torch.tensor(labels[order[start : start + batch]]).float())


@contextmanager
def open_crops(folders: Mapping[str, Path], clips: pd.DataFrame, sampling: str, scratch: Path) -> Iterator[Crops]:
    """The crops that `sampling` takes from `clips`, which has `dataset` and `clip_id`.

    Parquet reads a whole row group to reach one row, so the PNGs are copied once to a temporary file in `scratch`.
    """
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=scratch) as spool:
        rows = []
        for dataset, wanted in clips.groupby("dataset")["clip_id"]:
            for clip_id, index, png in _frames(folders[str(dataset)], set(wanted), sampling):
                pixels = int.from_bytes(hashlib.sha256(png).digest()[:7])
                rows.append((dataset, clip_id, index, spool.tell(), len(png), pixels))
                spool.write(png)
        spool.flush()
        columns: Sequence[str] = ("dataset", "clip_id", "frame_index", "offset", "length", "pixels")
        yield Crops(pd.DataFrame(rows, columns=columns), spool.fileno())


def _frames(folder: Path, clip_ids: set[str], sampling: str) -> Iterator[tuple[str, int, bytes]]:
    for table in batches(folder / "frames", ["clip_id", "frame_index", "samplings", "image"]):
        for clip_id, index, samplings, png in zip(*table.to_pydict().values(), strict=True):
            if clip_id in clip_ids and sampling in samplings:
                yield clip_id, index, png
