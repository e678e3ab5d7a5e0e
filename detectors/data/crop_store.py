"""Opening extracted crops for random access."""

import hashlib
import tempfile
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from detectors.data.crops import Crops
from detectors.data.loading import PIECES
from detectors.data.windows import pack_motion, pack_sound
from operadata.common.tables import batches
from operadata.schemas import TOLERANCE_S, WINDOW_S

Place = tuple[int, int, int]
"""The offset, length and hash of an image or a window in the store's file."""
Reader = Callable[[str, Sequence[str]], Iterable[Sequence[Any]]]
"""Gives the rows of `frames`, `motion` or `audio`: each one's clip, then the named columns."""
ABSENT: Place = (0, 0, 0)
COLUMNS = ["dataset", "clip_id", "frame_index", *(f"{p}_{fact}" for p in PIECES for fact in ("at", "bytes", "hash"))]


def open_crops(
    folders: Mapping[str, Path], clips: pd.DataFrame, sampling: str, scratch: Path, windows: bool = False
) -> AbstractContextManager[Crops]:
    """The crops that `sampling` takes from `clips`, which has `dataset` and `clip_id`.

    Parquet reads a whole row group to reach one row, so the rows are copied once to a temporary file in `scratch`.
    """
    scratch.mkdir(parents=True, exist_ok=True)
    wanted = {str(dataset): set(names) for dataset, names in clips.groupby("dataset")["clip_id"]}
    return stored_crops(
        {name: partial(_rows, folders[name], wanted[name]) for name in wanted}, sampling, scratch, windows
    )


@contextmanager
def stored_crops(datasets: Mapping[str, Reader], sampling: str, scratch: Path | None, windows: bool) -> Iterator[Crops]:
    with tempfile.TemporaryFile(dir=scratch) as file:

        def put(data: bytes) -> Place:
            return (file.tell(), file.write(data), int.from_bytes(hashlib.sha256(data).digest()[:7]))

        rows = []
        for dataset, read in datasets.items():
            around = _windows(read, put) if windows else {}
            starts = {clip_id: sorted(tiles) for clip_id, tiles in around.items()}
            for clip_id, index, time_s, samplings, png in read(
                "frames", ["frame_index", "time_s", "samplings", "image"]
            ):
                if sampling in samplings:
                    start = _window_at(starts.get(clip_id, []), time_s + TOLERANCE_S)
                    motion, sound = (ABSENT, ABSENT) if start is None else around[clip_id][start]
                    rows.append((dataset, clip_id, index, *put(png), *motion, *sound))
        file.flush()
        crops = Crops(pd.DataFrame(rows, columns=COLUMNS), file.fileno())
        del rows
        yield crops


def _window_at(starts: Sequence[float], time_s: float) -> float | None:
    place = bisect_right(starts, time_s)
    return starts[place - 1] if place and time_s - starts[place - 1] < WINDOW_S else None


def _windows(read: Reader, put: Callable[[bytes], Place]) -> dict[str, dict[float, list[Place]]]:
    """Stores each window's motion and sound, and returns their places by clip and start. Faceless ones are skipped."""
    places: dict[str, dict[float, list[Place]]] = {}
    seen = {}
    for clip_id, start, features, mask, faces in read("motion", ["start_s", "features", "mask", "faces"]):
        places.setdefault(clip_id, {})[start] = [put(pack_motion(features, mask, faces)), ABSENT]
        seen[clip_id, start] = mask
    for clip_id, start, mel, heard in read("audio", ["start_s", "log_mel", "mask"]):
        if (clip_id, start) in seen:
            places[clip_id][start][1] = put(pack_sound(mel, heard, seen[clip_id, start]))
    return places


def _rows(folder: Path, wanted: set[str], table: str, columns: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    for group in batches(folder / table, ["clip_id", *columns], wanted):
        values = (column.to_numpy(zero_copy_only=False) for column in group.columns)
        yield from (row for row in zip(*values, strict=True) if row[0] in wanted)
