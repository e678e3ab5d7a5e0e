"""Reads the file in which a user lists the clips and frames to exclude from a dataset."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from operadata.clips import Clip, normalised_path
from operadata.common.errors import ClipError, InputError
from operadata.layouts import cells
from operadata.layouts.files import read_text
from operadata.layouts.table import read_header, read_rows

EXCLUSIONS_HEADER = ("clip_id", "frame_index", "reason")
NO_REASON = "no reason given"
# A data frame with empty cells saves its whole numbers as `12.0`.
_INDEX = re.compile(r"(\d{1,9})(?:[.,]0+)?")


@dataclass
class Exclusions:
    """The reason for each exclusion, keyed by `clip_id` and, for frames, also by `frame_index`."""

    clips: dict[str, str] = field(default_factory=dict)
    frames: dict[str, dict[int, str]] = field(default_factory=dict)

    def problem_of(self, clip: Clip) -> ClipError | None:
        """Returns the reason why the whole clip cannot be used, or None if it can."""
        if clip.clip_id in self.clips:
            return ClipError("excluded", self.clips[clip.clip_id])
        return ClipError(*clip.problem.split(": ", 1)) if clip.problem else None


def read_exclusions(path: Path, known: Collection[str]) -> Exclusions:
    """Reads the exclusions for the clip_ids in `known`. A row without a frame_index excludes the whole clip."""
    exclusions = Exclusions()
    if not path.exists() or not read_text(path).strip():
        return exclusions
    header = read_header(path, ["clip_id"])
    # If frame_index were misspelt, a row for one frame would exclude the whole clip.
    if "frame_index" not in header.columns and (unknown := sorted(set(header.columns) - {"", *EXCLUSIONS_HEADER})):
        raise InputError(
            f"{path}, line {header.line}: there is a column {unknown[0]!r} but no frame_index. "
            f"Use the header {','.join(EXCLUSIONS_HEADER)}."
        )
    spellings = {normalised_path(clip_id): clip_id for clip_id in sorted(known)}
    spellings.update({clip_id: clip_id for clip_id in known})
    for line, row in read_rows(path, header):
        where = f"{path}, line {line}"
        clip_id = _clip_id(row.get("clip_id", ""), spellings, where)
        index, reason = row.get("frame_index", ""), row.get("reason", NO_REASON)
        if not index or index in cells.BLANKS:
            exclusions.clips[clip_id] = reason
        elif number := _INDEX.fullmatch(index):
            exclusions.frames.setdefault(clip_id, {})[int(number[1])] = reason
        else:
            raise InputError(
                f"{where}: frame_index {index!r} is not a whole number from 0. "
                "Give each frame a row of its own, or leave the cell empty for the whole clip."
            )
    return exclusions


def _clip_id(cell: str, spellings: dict[str, str], where: str) -> str:
    if not cell:
        raise InputError(f"{where}: clip_id is empty.")
    # An apostrophe, or `="…"`, is how a spreadsheet is made to keep a name as text.
    for spelling in (
        cell,
        normalised_path(cell),
        normalised_path(cell.removeprefix("'")),
        cell.removeprefix('="').removesuffix('"'),
    ):
        if spelling in spellings:
            return spellings[spelling]
    near = get_close_matches(cell, spellings, 1, 0.5)
    hint = f"Did you mean {spellings[near[0]]!r}?" if near else "`operabench sheets` shows each clip_id."
    raise InputError(f"{where}: the dataset has no clip {cell!r}. {hint}")
