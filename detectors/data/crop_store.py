"""Decodes extracted crops and windows once, into flat files that every model and stage reads at random.

Each Parquet shard has one cache entry, keyed by the shard's content: its decoded records, and an index of them.
"""

import hashlib
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from detectors.data.crops import Crops
from detectors.data.loading import ABSENT, IMAGE, PIECES
from detectors.data.records import Records
from detectors.data.windows import AUDIO, MIN_PAIRS, MOTION, paired_runs
from operadata.common.cache import Cache
from operadata.common.errors import InputError
from operadata.common.files import digest, write_text
from operadata.common.hashing import cached_hashes, file_stamp
from operadata.common.tables import batches, shards
from operadata.common.threads import cores
from operadata.media.images import from_bytes
from operadata.schemas import MEL_FRAMES, MOTION_FRAMES, TOLERANCE_S, WINDOW_S

FORMAT = 1
"""Raise it when the layout of the records or the index changes."""
RECORDS, INDEX = "records.bin", "index.parquet"
INDEX_SCHEMA = pa.schema(
    {
        "clip_id": pa.string(),
        "time_s": pa.float64(),
        "hash": pa.int64(),
        "frame_index": pa.int64(),
        "samplings": pa.list_(pa.string()),
        "mask": pa.binary(),
    }
)
DECODED_AT_ONCE = 64
Reader = Callable[[str, Sequence[str]], Iterable[Sequence[Any]]]
"""Given `frames`, `motion` or `audio` and some column names, yields each row's clip id followed by those columns."""
_Decoded = tuple[dict[str, Any], np.ndarray]
"""A row of the index, and its record."""


@contextmanager
def open_crops(
    folders: Mapping[str, Path], clips: pd.DataFrame, sampling: str, cache: Path, windows: bool = False
) -> Iterator[Crops]:
    """Yields the crops that `sampling` takes from `clips`, a table with `dataset` and `clip_id`.

    `folders` has each dataset's tables. Shards that the folder `cache` does not hold yet are decoded into it.
    """
    wanted = {str(dataset): set(names) for dataset, names in clips.groupby("dataset")["clip_id"]}

    def entries(dataset: str, table: _Table) -> Iterator[Path]:
        for shard in shards(folders[dataset] / table.name):
            if not wanted[dataset].isdisjoint(pq.read_table(shard, columns=["clip_id"])[0].unique().to_pylist()):
                yield _cached(shard, table, cache)

    crops = _indexed(wanted, entries, sampling, windows)
    yield crops.of_clips(clips[["dataset", "clip_id"]].drop_duplicates())


@contextmanager
def stored_crops(datasets: Mapping[str, Reader], sampling: str, scratch: Path | None, windows: bool) -> Iterator[Crops]:
    """Yields the crops of rows that are in no Parquet file. They are decoded into a temporary folder in `scratch`."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:

        def entries(dataset: str, table: _Table) -> list[Path]:
            entry = Path(tempfile.mkdtemp(dir=folder))
            _write(table, datasets[dataset](table.name, table.columns), entry)
            return [entry]

        yield _indexed(datasets, entries, sampling, windows)


def _decode_image(frame_index: int, time_s: float, samplings: Sequence[str], png: bytes) -> _Decoded:
    row = {"time_s": time_s, "hash": _hash(png), "frame_index": frame_index, "samplings": list(samplings)}
    return row, from_bytes(png).reshape(IMAGE.shape)


def _decode_motion(start_s: float, features: np.ndarray, mask: np.ndarray, png: bytes) -> _Decoded:
    faces = from_bytes(png, grey=True).reshape(MOTION["faces"].shape)
    record = np.array((features.reshape(MOTION_FRAMES, -1), mask, faces), MOTION)
    mask_bytes = record["mask"].tobytes()
    content = _hash(record["features"].tobytes() + mask_bytes + png)
    return {"time_s": start_s, "hash": content, "mask": mask_bytes}, record


def _decode_audio(start_s: float, mel: np.ndarray, mask: np.ndarray) -> _Decoded:
    record = np.array((mel.reshape(-1, MEL_FRAMES), mask), AUDIO)
    return {"time_s": start_s, "hash": _hash(record.tobytes()), "mask": record["mask"].tobytes()}, record


def _hash(data: bytes) -> int:
    """Returns a content hash. It seeds the test perturbations, so changing it would change scores."""
    return int.from_bytes(hashlib.sha256(data).digest()[:7])


@dataclass(frozen=True)
class _Table:
    name: str
    columns: tuple[str, ...]
    decode: Callable[..., _Decoded]
    dtype: np.dtype


_TABLES = {
    "image": _Table("frames", ("frame_index", "time_s", "samplings", "image"), _decode_image, IMAGE),
    "motion": _Table("motion", ("start_s", "features", "mask", "faces"), _decode_motion, MOTION),
    "audio": _Table("audio", ("start_s", "log_mel", "mask"), _decode_audio, AUDIO),
}


class _LargeCache(Cache):
    """A cache that hashes an entry again only if its files' sizes or times have changed since it was last verified."""

    def get(self, key: str) -> Path | None:
        entry = self._path(key)
        with suppress(OSError):
            stamp, verified = str(file_stamp(entry)), entry.with_suffix(".verified")
            if (verified.exists() and verified.read_bytes() == stamp.encode()) or super().get(key):
                write_text(verified, stamp)
                return entry
        return None


def _cached(shard: Path, table: _Table, cache: Path) -> Path:
    """Returns the cache entry of the decoded shard."""
    path = str(shard.absolute())
    content = cached_hashes([path], shard.parent, cache / f"{digest(path)}.json")[path]

    def rows() -> Iterator[tuple[Any, ...]]:
        for group in batches(shard, ["clip_id", *table.columns]):
            yield from zip(*(column.to_numpy(zero_copy_only=False) for column in group.columns), strict=True)

    try:
        return _LargeCache(cache).get_or_build(digest(FORMAT, table.name, content), partial(_write, table, rows()))
    except ValueError as error:
        raise InputError(f"{shard} is damaged: {error}") from error


def _write(table: _Table, rows: Iterable[Sequence[Any]], entry: Path) -> None:
    index = []
    with (entry / RECORDS).open("wb") as file, ThreadPoolExecutor(cores()) as pool:
        for some in batched(rows, DECODED_AT_ONCE):
            for row, (facts, record) in zip(some, pool.map(lambda row: table.decode(*row[1:]), some), strict=True):
                index.append({"clip_id": row[0]} | facts)
                file.write(record.data)
    pq.write_table(pa.Table.from_pylist(index, INDEX_SCHEMA), entry / INDEX)


def _indexed(
    datasets: Iterable[str], entries: Callable[[str, _Table], Iterable[Path]], sampling: str, windows: bool
) -> Crops:
    """Joins the indexes of each dataset's entries into one row per crop, with the record numbers of its pieces."""
    store = {piece: Records(table.dtype) for piece, table in _TABLES.items()}

    def index(piece: str) -> pd.DataFrame:
        parts = [_index_rows(INDEX_SCHEMA.empty_table(), "", range(0))]
        for dataset in datasets if windows or piece == "image" else ():
            for entry in entries(dataset, _TABLES[piece]):
                listed = pq.read_table(entry / INDEX)
                parts.append(_index_rows(listed, dataset, store[piece].add(entry / RECORDS, len(listed))))
        rows = pa.concat_tables(parts).to_pandas()
        return rows.rename(columns={"at": f"{piece}_at", "hash": f"{piece}_hash"})

    images = index("image")
    images = images.loc[[sampling in names for names in images["samplings"]]].reset_index(drop=True)
    rows = images[["dataset", "clip_id", "frame_index", "image_at", "image_hash"]]
    rows = rows.assign(motion_at=ABSENT, motion_hash=0, audio_at=ABSENT, audio_hash=0)
    if windows:
        found = _windows_around(images, _with_sound(index("motion"), index("audio")))
        for column in (f"{piece}_{fact}" for piece in PIECES[1:] for fact in ("at", "hash")):
            rows.loc[found.index, column] = found[column]
    return Crops(rows, store)


def _index_rows(listed: pa.Table, dataset: str, numbers: range) -> pa.Table:
    names = pa.repeat(dataset, len(listed))
    return listed.append_column("dataset", names).append_column("at", pa.array(numbers, pa.int64()))


def _with_sound(motion: pd.DataFrame, audio: pd.DataFrame) -> pd.DataFrame:
    """Adds `audio_at` and `audio_hash` to the motion windows. Sound counts only if enough of it overlaps the face."""
    both = motion.reset_index().merge(audio, on=["dataset", "clip_id", "time_s"], suffixes=("", "_audio"))
    seen, heard = (
        np.frombuffer(b"".join(both[column]), bool).reshape(-1, length)
        for column, length in (("mask", MOTION_FRAMES), ("mask_audio", MEL_FRAMES))
    )
    usable = both[paired_runs(seen, heard).sum(1) >= MIN_PAIRS].set_index("index")
    return motion.assign(
        audio_at=usable["audio_at"].reindex(motion.index, fill_value=ABSENT),
        audio_hash=usable["audio_hash"].reindex(motion.index, fill_value=0),
    )


def _windows_around(images: pd.DataFrame, windows: pd.DataFrame) -> pd.DataFrame:
    """Returns the row of `windows` that covers each crop's time, indexed like `images`, for the crops that have one."""
    times = images[["dataset", "clip_id"]].assign(time_s=images["time_s"] + TOLERANCE_S).sort_values("time_s")
    starts = windows[["dataset", "clip_id", "time_s"]].assign(start_s=windows["time_s"], window=windows.index)
    nearest = pd.merge_asof(times, starts.sort_values("time_s"), on="time_s", by=["dataset", "clip_id"])
    nearest = nearest.set_index(times.index)
    covered = nearest["window"][nearest["time_s"] - nearest["start_s"] < WINDOW_S].astype(int)
    return windows.loc[covered].set_index(covered.index)
