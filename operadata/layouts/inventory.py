"""A dataset's clips with their hashes, as a CSV that git can track and a reviewer can read."""

import csv
from collections.abc import Sequence
from dataclasses import fields, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from operadata.clips import Clip
from operadata.common.hashing import cached_hashes
from operadata.common.spreadsheets import csv_text, from_cell

COLUMNS = [field.name for field in fields(Clip)]
NUMBERS = {"label": int, "start_s": float, "end_s": float, "face_x": float, "face_y": float, "face_size": float}
CLIP_LIST = "clips.csv"
"""The inventory of a folder that OperaBench wrote."""


def inventory_text(clips: Sequence[Clip]) -> str:
    """Columns that no clip uses are left out."""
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
    paths = {path for clip in clips if not clip.problem for path in (clip.path, clip.keypoints) if path}
    hashes = cached_hashes(sorted(paths), root, memo)

    def hashed(clip: Clip) -> Clip:
        if clip.problem:
            return clip
        problem = "" if hashes[clip.path] else "file cannot be opened"
        return replace(clip, sha256=hashes[clip.path], keypoints_sha256=hashes.get(clip.keypoints, ""), problem=problem)

    return [hashed(clip) for clip in clips]


def _is_used(name: str, clips: Sequence[Clip]) -> bool:
    unset = getattr(Clip("", "", 0), name)
    return any(getattr(clip, name) != unset for clip in clips)
