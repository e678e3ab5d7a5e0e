"""Opening a dataset's Parquet tables for random access."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from detectors.crops import PIECES, Crops
from detectors.windows import pack_motion, pack_sound
from operadata.schemas import TOLERANCE_S, WINDOW_S
from operadata.tables import batches

Place = tuple[int, int, int]
"""Of a piece in the spool: its offset, length and hash."""
ABSENT: Place = (0, 0, 0)
COLUMNS = ["dataset", "clip_id", "frame_index", *(f"{p}_{fact}" for p in PIECES for fact in ("at", "bytes", "hash"))]


@contextmanager
def open_crops(
    folders: Mapping[str, Path], clips: pd.DataFrame, sampling: str, scratch: Path, windows: bool = False
) -> Iterator[Crops]:
    """The crops that `sampling` takes from `clips`, which has `dataset` and `clip_id`.

    Parquet reads a whole row group to reach one row, so the rows are copied once to a temporary file in `scratch`.
    """
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=scratch) as spool:

        def put(data: bytes) -> Place:
            return (spool.tell(), spool.write(data), int.from_bytes(hashlib.sha256(data).digest()[:7]))

        rows = []
        for dataset, names in clips.groupby("dataset")["clip_id"]:
            folder, wanted = folders[str(dataset)], set(names)
            around = _windows(folder, wanted, put) if windows else {}
            frames = _rows(folder / "frames", wanted, "frame_index", "time_s", "samplings", "image")
            for clip_id, index, time_s, samplings, png in frames:
                if sampling in samplings:
                    tiles = around.get(clip_id, {})
                    start = next((start for start in tiles if 0 <= time_s + TOLERANCE_S - start < WINDOW_S), None)
                    motion, sound = (ABSENT, ABSENT) if start is None else tiles[start]
                    rows.append((dataset, clip_id, index, *put(png), *motion, *sound))
        spool.flush()
        yield Crops(pd.DataFrame(rows, columns=COLUMNS), spool.fileno())


def _windows(folder: Path, wanted: set[str], put: Callable[[bytes], Place]) -> dict[str, dict[float, list[Place]]]:
    """The motion and the sound of each clip's windows, by start. Sound is of use only beside a face."""
    places: dict[str, dict[float, list[Place]]] = {}
    seen = {}
    for clip_id, start, features, mask, faces in _rows(
        folder / "motion", wanted, "start_s", "features", "mask", "faces"
    ):
        places.setdefault(clip_id, {})[start] = [put(pack_motion(features, mask, faces)), ABSENT]
        seen[clip_id, start] = mask
    for clip_id, start, mel, heard in _rows(folder / "audio", wanted, "start_s", "log_mel", "mask"):
        if (clip_id, start) in seen:
            places[clip_id][start][1] = put(pack_sound(mel, heard, seen[clip_id, start]))
    return places


def _rows(table: Path, wanted: set[str], *columns: str) -> Iterator[tuple[Any, ...]]:
    for group in batches(table, ["clip_id", *columns]):
        values = (column.to_numpy(zero_copy_only=False) for column in group.columns)
        yield from (row for row in zip(*values, strict=True) if row[0] in wanted)
