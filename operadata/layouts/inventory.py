"""Reads and writes the inventory: a CSV of a dataset's clips and their hashes, which git tracks."""

import csv
from collections.abc import Sequence
from dataclasses import fields, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from operadata.clips import Clip
from operadata.common.hashing import cached_hashes
from operadata.common.spreadsheets import csv_text, from_cell
from operadata.layouts.availability import UnreachableError, require_deleted_or_readable, with_retries
from operadata.layouts.files import MISSING
from operadata.layouts.listing import examples

COLUMNS = [field.name for field in fields(Clip)]
NUMBERS = {"label": int, "face_frame": int} | dict.fromkeys(
    ("start_s", "end_s", "face_x", "face_y", "face_size"), float
)
CLIP_LIST = "clips.csv"
"""The file name of the inventory inside a folder of rendered or forged clips."""


def inventory_text(clips: Sequence[Clip]) -> str:
    """Returns the clips as CSV text, without the columns that no clip uses."""
    used = [name for name in COLUMNS if name in ("clip_id", "path", "label") or _is_used(name, clips)]
    return csv_text(used, ([None if value is False else value for value in attrgetter(*used)(clip)] for clip in clips))


def read_inventory(path: Path) -> list[Clip]:
    parsers: dict[str, Any] = {**NUMBERS, "cropped": bool}
    with path.open(encoding="utf-8", newline="") as stream:
        return [
            Clip(**{name: parsers.get(name, from_cell)(value) for name, value in row.items() if value})
            for row in csv.DictReader(stream)
        ]


def with_hashes(clips: Sequence[Clip], root: Path, memo: Path) -> list[Clip]:
    """Returns the clips with their files' hashes. A file that stays unreadable after retries is an error."""
    paths = sorted({path for clip in clips if not clip.problem for path in (clip.path, clip.keypoints) if path})
    hashes = with_retries(lambda: _hash_all(paths, root, memo))
    return [
        clip
        if clip.problem
        else replace(clip, sha256=hashes[clip.path], keypoints_sha256=hashes.get(clip.keypoints, ""))
        for clip in clips
    ]


def _hash_all(paths: Sequence[str], root: Path, memo: Path) -> dict[str, str]:
    hashes = cached_hashes(paths, root, memo)
    if failed := [path for path in paths if not hashes[path]]:
        raise UnreachableError(
            f"{root}: {len(failed):,} of the files cannot be opened ({examples(failed)}). "
            "Restore access to them, or remove them."
        )
    return hashes


def require_reachable(before: Sequence[Clip], now: Sequence[Clip], root: Path) -> None:
    """Raises `UnreachableError` if a clip that was usable `before` has dropped out without being deleted."""
    usable = {clip.clip_id for clip in before if not clip.problem}
    if missing := [clip for clip in now if clip.clip_id in usable and clip.problem.endswith(MISSING)]:
        files = {clip.path if clip.problem == MISSING else clip.keypoints for clip in missing}
        raise UnreachableError(
            f"{root}: the manifest still lists files that are no longer there ({examples(files)}). "
            "Bring them back, or delete their rows."
        )
    for path in sorted({clip.path for clip in before if not clip.problem} - {clip.path for clip in now}):
        require_deleted_or_readable(root / path)


def _is_used(name: str, clips: Sequence[Clip]) -> bool:
    unset = getattr(Clip("", "", 0), name)
    return any(getattr(clip, name) != unset for clip in clips)
