"""Recording how a dataset's tables were made, and refilling the cache from such tables."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from functools import cached_property, partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from operadata.common.cache import Cache
from operadata.common.clip_cache import ClipTask, write_reject
from operadata.common.errors import ClipError
from operadata.common.files import digest, sha256, write_json
from operadata.common.progress import progress
from operadata.common.reuse import KEYS, is_intact, read_keys, require_sources
from operadata.common.tables import batches
from operadata.extraction.clip import Rows
from operadata.extraction.store import FOLDERS, TABLES, save_rows

FILES = {name: name if name in FOLDERS else f"{name}.parquet" for name in TABLES}
EXCLUDED = "excluded"
ROWS_AT_ONCE = 64

Record = dict[str, Any]
"""A clip's cache `key`, with its `reject` if it has one, or else the indices of its `excluded` crops."""


def write_keys(out: Path, records: Mapping[str, Record]) -> None:
    """Records the finished tables in `out`. `records` is by `clip_id`, in the order of the tables' rows."""
    write_json(out / KEYS, {"checksums": {name: sha256(out / file) for name, file in FILES.items()}, "clips": records})


def entry_key(key: str, lacking: Sequence[int]) -> str:
    """Returns the key of an entry that lacks the images of some crops. It must not pass for the whole entry."""
    return digest(key, list(lacking)) if lacking else key


class EarlierTables:
    """The tables that earlier extractions left in these folders."""

    def __init__(self, folders: Sequence[Path], cache: Cache) -> None:
        self._cache, self._keys = cache, {folder: read_keys(folder) for folder in folders}

    def lacking(self, key: str, excluded: Collection[int]) -> tuple[int, ...]:
        """Returns the crops that a clip's entry may lack: those that were excluded earlier, if they all still are."""
        fitting = [crops for crops in self._excluded_crops.get(key, ()) if set(crops) <= set(excluded)]
        return min(fitting, key=len) if fitting and not self._cache.get(key) else ()

    def restore(self, missing: Mapping[str, ClipTask]) -> None:
        """Fills these tasks' cache entries from the tables, and checks that the rest can be built here."""
        wanted = {task.key for task in missing.values()}
        for folder, keys in self._keys.items():
            records = {clip_id: record for clip_id, record in keys.get("clips", {}).items() if _key(record) in wanted}
            if records and all(is_intact(folder / file, keys["checksums"][name]) for name, file in FILES.items()):
                for record, rows in progress(_clip_rows(folder, records), "reusing", "clip", len(records)):
                    self._cache.get_or_build(_key(record), partial(_fill, record, rows))
                    wanted.discard(_key(record))
        if self._keys:
            require_sources({clip_id: task.sources for clip_id, task in missing.items() if task.key in wanted})

    @cached_property
    def _excluded_crops(self) -> dict[str, list[tuple[int, ...]]]:
        found = defaultdict(list)
        for keys in self._keys.values():
            for record in keys.get("clips", {}).values():
                if record.get(EXCLUDED):
                    found[record["key"]].append(tuple(record[EXCLUDED]))
        return found


def _key(record: Record) -> str:
    return entry_key(record["key"], record.get(EXCLUDED, ()))


def _clip_rows(folder: Path, records: Mapping[str, Record]) -> Iterator[tuple[Record, Rows]]:
    """Yields each clip's rows of every table. The tables list the clips in one order, so each is read once."""
    tables = {name: _rows_by_clip(folder / file, records.keys()) for name, file in FILES.items()}
    upcoming = {name: next(table, ("", [])) for name, table in tables.items()}
    for clip_id, record in records.items():
        rows: Rows = {name: own if owner == clip_id else [] for name, (owner, own) in upcoming.items()}
        upcoming |= {name: next(tables[name], ("", [])) for name in tables if rows[name]}
        yield record, rows


def _rows_by_clip(table: Path, clip_ids: Set[str]) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    parts = (part for group in batches(table, clips=clip_ids) for part in group.to_batches(ROWS_AT_ONCE))
    rows = (row for part in parts for row in part.to_pylist() if row["clip_id"] in clip_ids)
    return ((clip_id, list(own)) for clip_id, own in groupby(rows, itemgetter("clip_id")))


def _fill(record: Record, rows: Rows, entry: Path) -> None:
    if "reject" in record:
        write_reject(entry, ClipError(*record["reject"]))
        return
    # An excluded crop gets an empty row, which is excluded again when the tables are written.
    frames = [*rows["frames"], *({"frame_index": index} for index in record.get(EXCLUDED, ()))]
    rejects = [row for row in rows["rejects"] if row["reason"] != EXCLUDED]
    save_rows(entry, rows | {"frames": frames, "rejects": rejects})
