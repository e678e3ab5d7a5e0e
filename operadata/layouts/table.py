"""CSV files as people save and type them: any common separator, title rows, padding and empty rows."""

import csv
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from operadata.clips import is_footage
from operadata.common.errors import InputError
from operadata.layouts.files import readable
from operadata.layouts.listing import fold

SEPARATORS = ",;\t|，"
HEADER_WITHIN = 50
MAX_ROWS = 2_000_000
_INVISIBLE = "\ufeff\u200b\u200c\u200d\u200e\u200f\u202a\u202c\u2060\x1a"


@dataclass(frozen=True, slots=True)
class Header:
    line: int
    separator: str
    columns: list[str]


def column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", fold(cell)).strip("_")


def find_header(path: Path, required: Collection[str]) -> Header | None:
    """The first line that names every required column. It also shows the separator."""
    with path.open(encoding="utf-8-sig") as file:
        head = list(islice(file, HEADER_WITHIN))
    for number, line in enumerate(head, 1):
        for separator in SEPARATORS:
            columns = [column_name(cell) for cell in _split(line, separator)]
            if all(name in columns for name in required):
                _refuse_data_above(path, head[: number - 1], separator)
                return Header(number, separator, columns)
    return None


def read_header(path: Path, required: Collection[str]) -> Header:
    with readable(path):
        header = find_header(path, required)
    if header is None:
        raise InputError(
            f"{path}: no header with the columns {' and '.join(required)} in the first {HEADER_WITHIN} lines. "
            f"Start the file with a line such as {','.join(required)}."
        )
    return header


def read_rows(path: Path, header: Header) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number, and its cells that are not empty."""
    line, count = header.line + 1, 0
    with readable(path), path.open(encoding="utf-8-sig", newline="") as file:
        # Without `strict`, one stray quote would swallow the rest of the file.
        reader = csv.reader(
            islice(file, header.line, None), delimiter=header.separator, skipinitialspace=True, strict=True
        )
        try:
            for raw in reader:
                cells = [cell.strip().strip(_INVISIBLE).strip() for cell in raw]
                if _is_data(cells, header):
                    if (count := count + 1) > MAX_ROWS:
                        raise InputError(f"{path} has over {MAX_ROWS:,} rows. Divide it into several datasets.")
                    yield line, _named(cells, header, f"{path}, line {line}")
                line = header.line + reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}, line {line}: {error}. Look for a stray quotation mark.") from error


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])


def _refuse_data_above(path: Path, lines: list[str], separator: str) -> None:
    """Sorting a sheet can move its header down among the rows."""
    for number, line in enumerate(lines, 1):
        cells = [cell.strip() for cell in _split(line, separator) if cell.strip()]
        if len(cells) > 1 and any(map(is_footage, cells)):
            raise InputError(f"{path}, line {number}: {line.strip()!r} is above the header. Move the header up.")


def _is_data(cells: list[str], header: Header) -> bool:
    """False for an empty row, a comment, and the header again where two files were joined."""
    if not any(cells) or (cells[0].startswith("#") and not any(cells[1:]) and not is_footage(cells[0])):
        return False
    return not all(
        len(cell) < 40 and column_name(cell) == name for cell, name in zip(cells, header.columns, strict=False)
    )


def _named(cells: list[str], header: Header, where: str) -> dict[str, str]:
    row = {}
    for index, cell in enumerate(cells):
        name = header.columns[index] if index < len(header.columns) else ""
        if cell and name:
            row[name] = cell
        elif cell and index:  # a first column without a name is a data frame's index
            raise InputError(
                f"{where}: {cell!r} is in a column that has no name. "
                f"Name the column, or put quotation marks round a value that holds {header.separator!r}."
            )
    return row
