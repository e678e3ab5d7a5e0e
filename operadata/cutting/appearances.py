"""The people file, which lists every appearance with its person, and the manifest that is written from it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any

from operadata.common.errors import InputError
from operadata.common.files import digest, write_text
from operadata.common.scratch import locked
from operadata.common.spreadsheets import FORMULA, csv_text
from operadata.layouts import cells
from operadata.layouts.manifest_rows import FACE, NUMERIC, id_suffix
from operadata.layouts.table import read_header, read_rows

IN_SYNC, MOVING, STILL, HIDDEN, NO_SOUND = LIPS = "in sync", "moving", "still", "hidden", "no sound"
"""The values of `lips`, from the most to the least useful."""
REJECTED, LISTENING = "rejected", "lips still"
MAX_NAME = 100


@dataclass(frozen=True)
class Appearance:
    """One person in one passage. The face's centre and width are in pixels of the passage's first frame."""

    path: str
    """The recording, relative to the manifest's folder."""
    start_s: float
    end_s: float
    face_x: int
    face_y: int
    face_size: int
    identity: str = ""
    lips: str = ""
    left_out: str = ""
    """Why the manifest omits it, or empty if it is kept."""
    sha256: str = ""
    """The recording's hash, by which edits follow a renamed file."""

    @property
    def clip_id(self) -> str:
        return self.path + id_suffix(vars(self))

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


COLUMNS = [field.name for field in fields(Appearance)]


def people_file(manifest: Path) -> Path:
    return manifest.with_suffix(".people.csv")


def work_folder(manifest: Path) -> Path:
    """Returns the hidden folder of caches beside the manifest. Git ignores it, and it is safe to delete."""
    folder = manifest.parent / f".{manifest.name}.cut"
    write_text(folder / ".gitignore", "*\n")
    return folder


def checked_name(name: str) -> str:
    """Returns the name without extra spaces. Raises `ValueError` if a manifest could not hold it."""
    name = " ".join(name.split())
    if not (0 < len(name) <= MAX_NAME and name.isprintable()):
        raise ValueError(f"must have 1 to {MAX_NAME} printable characters")
    if name.startswith(FORMULA) or cells.text(name) != name:
        raise ValueError("would be read as a formula or an empty cell")
    return name


def read_appearances(manifest: Path) -> list[Appearance]:
    """Returns the rows of the manifest's people file, or none if there is no such file."""
    file = people_file(manifest)
    if not file.exists():
        return []
    rows = list(read_rows(file, read_header(file, COLUMNS)))
    comma = cells.uses_decimal_comma(row.get(name, "") for _, row in rows for name in NUMERIC)
    appearances = []
    for line, row in rows:
        values: dict[str, Any] = {name: row.get(name, "") for name in COLUMNS}
        for name in (*NUMERIC, "identity"):
            try:
                values[name] = _parsed(name, values[name], comma)
            except ValueError as error:
                raise InputError(f"{file}, line {line}: {name} {values[name][:200]!r} {error}.") from None
        if not values["path"] or values["end_s"] <= values["start_s"]:
            raise InputError(f"{file}, line {line}: it needs a path, and an end_s after its start_s.")
        appearances.append(Appearance(**values | {"path": values["path"].removeprefix("./")}))
    return appearances


@contextmanager
def editing(manifest: Path) -> Iterator[list[Appearance]]:
    """Yields the appearances as a list to change in place, then writes the people file and the manifest."""
    with locked(work_folder(manifest) / "edit.lock"):
        appearances = read_appearances(manifest)
        require_unedited(manifest, appearances)
        yield appearances
        appearances.sort(key=astuple)
        rows = ([_path_cell(one.path), *astuple(one)[1:]] for one in appearances)
        write_text(people_file(manifest), csv_text(COLUMNS, rows))
        write_text(manifest, text := _manifest_text(appearances))
        write_text(work_folder(manifest) / "written", digest(text))


def require_unedited(manifest: Path, appearances: Sequence[Appearance]) -> None:
    """Raises `InputError` if writing the manifest would overwrite someone's own work."""
    if not manifest.exists():
        return
    text, written = manifest.read_text("utf-8", errors="replace"), work_folder(manifest) / "written"
    if text != _manifest_text(appearances) and not (written.exists() and written.read_text() == digest(text)):
        raise InputError(
            f"{manifest} was not written by `operabench cut`, or has been edited since. Move it away, or choose "
            f"another name. Names and rejections that should last go in {people_file(manifest).name}."
        )


def _parsed(column: str, cell: str, decimal_comma: bool) -> str | float:
    if column == "identity":
        return checked_name(cells.text(cell))
    return round(cells.pixels(cell, decimal_comma)) if column in FACE else cells.non_negative(cell, decimal_comma)


def _manifest_text(appearances: Sequence[Appearance]) -> str:
    columns = ["identity", *NUMERIC, "lips"]
    kept = (one for one in appearances if not one.left_out)
    rows = ([_path_cell(one.path), "real", *(getattr(one, name) for name in columns)] for one in kept)
    return csv_text(["path", "label", *columns], rows)


def _path_cell(path: str) -> str:
    return f"./{path}" if path.startswith((*FORMULA, " ")) else path
