"""Building one cache entry for each clip in worker processes, as forging and extraction do.

A fault of a file's content is cached as a reject. Any other fault is retried, and then stops the run.
"""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

from operadata.common.cache import Cache
from operadata.common.errors import CANNOT_OPEN, ClipError, InputError, TransientError
from operadata.common.files import remove, write_json
from operadata.common.pool import Devices
from operadata.common.progress import progress
from operadata.common.scratch import remove_abandoned
from operadata.common.sources import SourceFile, unchanged
from operadata.common.spreadsheets import csv_text
from operadata.common.workers import open_pool, run_tasks

REJECT = "reject.json"
MAX_FAILURES_IN_A_ROW = 10
"""After so many, the cause is unlikely to lie with the clips, and the rest are not tried."""


class ClipTask(Protocol):
    @property
    def key(self) -> str: ...

    @property
    def sources(self) -> Sequence[SourceFile]:
        """The files that the entry is built from, with the clip's footage first."""

    def timeout_s(self) -> float | None: ...


def build_entries[T: ClipTask](
    cache: Cache,
    tasks: Mapping[str, T],
    build: Callable[[T, Path], None],
    what: str,
    devices: Devices | None = None,
    restore: Callable[[Mapping[str, T]], None] | None = None,
    max_same_failures: int = MAX_FAILURES_IN_A_ROW,
    unit: str = "clip",
) -> tuple[dict[str, ClipError], int]:
    """Builds the entries that are missing or damaged. Returns the rejects by `clip_id`, and how many were built.

    `build` fills an empty folder, or raises `ClipError` if the clip's content is unusable. `restore` is first given
    the missing tasks, and may fill their entries in a cheaper way. The work stops early once `max_same_failures`
    clips in a row have failed with the same message, apart from its numbers. `unit` is what messages call a task.
    """
    keys = {clip_id: task.key for clip_id, task in tasks.items()}
    by_key = {task.key: task for task in tasks.values()}
    rejects = _cached_rejects(cache, by_key.keys(), unit)
    if restore and (unbuilt := by_key.keys() - rejects.keys()):
        restore({clip_id: task for clip_id, task in tasks.items() if task.key in unbuilt})
        rejects |= _cached_rejects(cache, unbuilt, unit)
    missing = [task for key, task in by_key.items() if key not in rejects]
    try:
        work = partial(_build_entry, cache, build)
        results = _run(work, missing, what, unit, devices, max_same_failures) if missing else {}
    finally:
        remove_abandoned(cache.root)
    failed = {clip_id: results[key] for clip_id, key in keys.items() if isinstance(results.get(key), TransientError)}
    if failed:
        raise InputError(_failure_message(failed, tasks, len(missing) - len(results), unit))
    outcomes = rejects | results
    found = {clip_id: error for clip_id, key in keys.items() if isinstance(error := outcomes[key], ClipError)}
    return found, len(missing)


def write_reject(entry: Path, error: ClipError) -> None:
    write_json(entry / REJECT, [error.reason, error.detail])


def _cached_rejects(cache: Cache, keys: Collection[str], unit: str) -> dict[str, ClipError | None]:
    """Returns the reject, or None, of each key that has an entry."""
    return {key: _read_reject(entry) for key in progress(keys, "checking the cache", unit) if (entry := cache.get(key))}


def _run[T: ClipTask](
    work: Callable[[T], ClipError | None],
    tasks: Sequence[T],
    what: str,
    unit: str,
    devices: Devices | None,
    max_same: int,
) -> dict[str, Exception | None]:
    """Returns each key's reject, failure or None."""
    results = {}
    in_a_row: list[str] = []
    with open_pool(devices) as pool:
        ended = run_tasks(pool, work, tasks, lambda task: task.timeout_s())
        for position, result in progress(ended, what, unit, len(tasks)):
            results[tasks[position].key] = result
            in_a_row = [*in_a_row, re.sub(r"\d+", "", str(result))] if isinstance(result, TransientError) else []
            if len(in_a_row) == MAX_FAILURES_IN_A_ROW or (
                len(in_a_row) >= max_same and len(set(in_a_row[-max_same:])) == 1
            ):
                break
    return results


def _build_entry[T: ClipTask](cache: Cache, build: Callable[[T, Path], None], task: T) -> ClipError | None:
    def build_or_reject(folder: Path) -> None:
        with unchanged(task.sources, cache):
            try:
                build(task, folder)
            except ClipError as error:
                if error.reason == CANNOT_OPEN:
                    raise error.__cause__ or TransientError(str(error)) from None
                remove(folder)
                write_reject(folder, error)

    return _read_reject(cache.get_or_build(task.key, build_or_reject))


def _read_reject(entry: Path) -> ClipError | None:
    return ClipError(*json.loads((entry / REJECT).read_bytes())) if (entry / REJECT).exists() else None


def _failure_message(
    failed: Mapping[str, Exception | None], tasks: Mapping[str, ClipTask], untried: int, unit: str
) -> str:
    causes = [f"  {clip_id} ({tasks[clip_id].sources[0].path}): {error}" for clip_id, error in failed.items()]
    rows = csv_text(["clip_id", "frame_index", "reason"], [[clip_id, "", "keeps failing"] for clip_id in failed])
    excluding = "To leave these out of a study instead, add them to exclusions/<dataset>.csv:", rows.rstrip()
    return "\n".join(
        [
            f"These {unit}s failed on every attempt" + (f", and {untried} more were not tried:" if untried else ":"),
            *causes,
            f"Finished {unit}s are kept, so remove the cause and run again.",
            *(excluding if unit == "clip" else ()),
        ]
    )
