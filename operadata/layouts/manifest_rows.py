"""Converts one row of a manifest to a clip."""

import os
import posixpath
import unicodedata
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from operadata.clips import REAL, Clip
from operadata.layouts import cells
from operadata.layouts.availability import is_present
from operadata.layouts.files import MISSING, exists, parent
from operadata.layouts.listing import name_key
from operadata.layouts.name_hints import folder_label, name_label
from operadata.layouts.times import MIN_PASSAGE_S, TimeReader, day_fraction_message

REQUIRED = ("path", "label")
TIMES, FACE = ("start_s", "end_s"), ("face_x", "face_y", "face_size")
NUMERIC = (*TIMES, *FACE)
COLUMNS = (*REQUIRED, "identity", "method", "source", "donor", "origin", "split", *NUMERIC, "keypoints")
NOTES = ("lips",)
"""Columns that `operabench cut` writes for people to read."""
NO_METHOD = frozenset({"", "real", "original", "pristine", "none"})


class RowReader:
    """Parses rows. A bad row raises `ValueError` with the value and the fix, and the caller adds the file and line."""

    def __init__(self, root: Path, rows: Sequence[dict[str, str]]) -> None:
        decimal_comma = cells.uses_decimal_comma(row[name] for row in rows for name in NUMERIC if name in row)
        times = TimeReader({row[name] for row in rows for name in TIMES if name in row}, decimal_comma)
        self.root = root
        self.parsers: dict[str, Any] = {
            **dict.fromkeys(COLUMNS, str),
            **dict.fromkeys(("path", "source", "keypoints"), self.relative),
            **dict.fromkeys(TIMES, times.seconds),
            **dict.fromkeys(FACE, partial(cells.pixels, decimal_comma=decimal_comma)),
            "label": cells.label,
            "split": cells.split,
        }

    def clip(self, row: dict[str, str]) -> Clip:
        """Returns the row's clip. Its `source` is a path, which the caller resolves to a `clip_id`."""
        values: dict[str, Any] = {}
        for column, cell in row.items():
            try:
                if column in self.parsers and (text := cells.text(cell)):
                    values[column] = self.parsers[column](text)
            except ValueError as error:
                raise ValueError(f"{column} {cell[:200]!r} {error}") from None
        for column in REQUIRED:
            if column not in values:
                raise ValueError(f"{next(iter(row.values()), '')!r} has no {column}. Fill it in, or delete the row")
        _check_label_against_path(values, row["label"])
        if values["label"] == REAL:
            _drop_forgery_columns(values)
        if not is_present(f"{self.root}/{values['path']}"):
            values["problem"] = MISSING
        elif "keypoints" in values and not is_present(f"{self.root}/{values['keypoints']}"):
            values["problem"] = f"keypoints {MISSING}"
        return Clip(values["path"] + id_suffix(values), **values)

    def relative(self, cell: str) -> str:
        """Returns the normalised relative path, so that two rows for the same file compare equal."""
        # Windows' "Copy as path" adds the quotation marks.
        path = posixpath.normpath(cell.strip('"').replace("\\", "/"))
        if path.startswith(("/", "../", "~/")):
            full = Path(os.path.normpath(self.root / (Path(path).expanduser())))
            if path.startswith(("/", "~/")) and not full.is_relative_to(self.root):
                full = Path(os.path.realpath(full.parent), full.name)
            path = os.path.relpath(full, self.root)
        if path.isascii():
            return path
        # macOS stores accents decomposed, and keyboards type them composed.
        forms = (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
        return next((form for form in forms if exists(f"{self.root}/{form}")), forms[1])


def _check_label_against_path(values: dict[str, Any], cell: str) -> None:
    """Raises `ValueError` if the path says the opposite of the label, as in a list where 1 means real."""
    path, label = values["path"], values["label"]
    if label == REAL and any(column in values for column in NUMERIC):
        return  # A partly forged file can have a real passage or face.
    if folder_label(parent(path)) not in (None, label):
        raise ValueError(
            f"{path} has the label {cell!r}, which contradicts its folder. "
            "Correct the label (1 means fake and 0 real), or move the file"
        )
    # A word states the label beyond doubt, so the weaker hints only apply to numbers.
    if cell[0].isdigit() and folder_label(parent(path)) is None and name_label(path) not in (None, label):
        raise ValueError(
            f"{path} has the label {cell!r}, which contradicts its name, since 1 means fake and 0 real. "
            "Write the labels as the words real and fake"
        )


def _drop_forgery_columns(values: dict[str, Any]) -> None:
    """Removes a real clip's method, source and donor. A value in them usually means swapped labels, so it raises."""
    harmless = {
        "method": NO_METHOD,
        "source": {"", name_key(values["path"])},
        "donor": {"", name_key(values.get("identity", ""))},
    }
    for column, allowed in harmless.items():
        if (value := values.pop(column, "")) and name_key(value) not in allowed:
            raise ValueError(
                f"a real clip has the {column} {value!r}, which only fakes have. Correct the label (1 means fake), "
                "or empty the cell. The recording that a clip was cut from goes under origin"
            )


def id_suffix(values: dict[str, Any]) -> str:
    """Validates the passage and face, and returns the suffix that they add to the `clip_id`: `#start-end@x,y`."""
    start, end, x, y, size = (values.get(column) for column in NUMERIC)
    if end is not None and end <= (start or 0):
        raise ValueError(f"end_s {_format(end)} is not after start_s {_format(start or 0)}. Give the time of the end")
    if end is not None and end < 1 and end - (start or 0) < MIN_PASSAGE_S:
        raise ValueError(f"the passage is shorter than a frame, and end_s {_format(end)} {day_fraction_message(end)}")
    if (x is None) != (y is None) or (size is not None and x is None):
        raise ValueError("a face position needs both face_x and face_y. Fill them in, or empty the face columns")
    if (x is not None and y is not None and max(x, y) <= 1) or (size is not None and size <= 1):
        raise ValueError(f"the face at {x}, {y} seems to be given in fractions of the picture. Give it in pixels")
    passage = f"{_format(start or 0)}-{_format(end)}" if start or end else ""
    face = "" if x is None else f"@{_format(x)},{_format(y)}"
    return f"#{passage}{face}" if passage or face else ""


def _format(value: float | None) -> str:
    return "" if value is None else f"{value:.6f}".rstrip("0").rstrip(".")
