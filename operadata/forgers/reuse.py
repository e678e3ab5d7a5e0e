"""Recording how a `videos/` folder was made, and refilling the cache from such a folder."""

import shutil
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from operadata.clips import Clip
from operadata.common.clip_cache import write_reject
from operadata.common.errors import ClipError
from operadata.common.reuse import is_intact, read_keys, require_sources
from operadata.forgers.clip import HAS_SOUND, KEYPOINTS, LEFT_OUT, POSITION, STILL, VIDEO
from operadata.forgers.job import ForgeTask
from operadata.forgers.naming import VIDEOS
from operadata.forgers.registry import locate

FILES, TEXTS = (VIDEO, STILL, KEYPOINTS), (POSITION, HAS_SOUND, LEFT_OUT)
"""The contents of a cache entry. `videos/` holds the files, and the record holds the texts."""


def describe_entry(entry: Path, clip: Clip) -> dict[str, Any]:
    """Returns the record of a cache entry whose files were copied to the paths in `clip`."""
    built, keypoints = [clip.built, clip.built_sha256], [clip.keypoints, clip.keypoints_sha256]
    files = {name: keypoints if name == KEYPOINTS else built for name in FILES if (entry / name).exists()}
    return files | {name: (entry / name).read_text(encoding="utf-8") for name in TEXTS if (entry / name).exists()}


def restore_entries(earlier: Sequence[Path], missing: Mapping[str, ForgeTask]) -> None:
    """Fills these tasks' cache entries from earlier outputs, and checks that the rest can be built here."""
    for folder in earlier:
        records = read_keys(folder / VIDEOS)
        missing = {name: task for name, task in missing.items() if not _restore(task, folder, records.get(task.key))}
    if earlier:
        require_sources({clip_id: task.sources for clip_id, task in missing.items()})
    for forger, job in {task.forger: task.job for task in missing.values() if task.external}.items():
        locate(forger, job.generators[forger], job.base)


def _restore(task: ForgeTask, folder: Path, record: Mapping[str, Any] | None) -> bool:
    if not record or not all(is_intact(folder / record[name][0], record[name][1]) for name in FILES if name in record):
        return False
    task.cache.get_or_build(task.key, partial(_fill, folder, record))
    return True


def _fill(folder: Path, record: Mapping[str, Any], entry: Path) -> None:
    if "reject" in record:
        write_reject(entry, ClipError(*record["reject"]))
    for name in record.keys() & FILES:
        shutil.copyfile(folder / record[name][0], entry / name)
    for name in record.keys() & TEXTS:
        (entry / name).write_text(record[name], encoding="utf-8")
