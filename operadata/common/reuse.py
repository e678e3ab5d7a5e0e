"""Reusing the outputs of an earlier run, which may come from a machine that has footage that this one lacks.

Outputs record the cache key of each clip. A clip is reused only under the same key, and only if the files have the
recorded checksums.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from operadata.common.errors import InputError
from operadata.common.files import sha256
from operadata.common.sources import SourceFile

KEYS = "cache-keys.json"


class AbsentFootageError(InputError):
    """Some clips have to be built, and their files are not on this machine."""

    def __init__(self, clip_ids: Sequence[str]) -> None:
        super().__init__(f"The files of {len(clip_ids):,} clips are not on this machine, such as {clip_ids[0]}.")
        self.clip_ids = clip_ids


def read_keys(folder: Path) -> dict[str, Any]:
    """Returns the record that an earlier run left in the folder. It is empty if that is missing or damaged."""
    try:
        return json.loads((folder / KEYS).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def is_intact(path: Path, checksum: str) -> bool:
    return path.exists() and sha256(path) == checksum


def require_sources(sources: Mapping[str, Sequence[SourceFile]]) -> None:
    """Raises `AbsentFootageError` unless the files of each `clip_id` exist."""
    if absent := [clip_id for clip_id, files in sources.items() if not all(file.path.exists() for file in files)]:
        raise AbsentFootageError(absent)
