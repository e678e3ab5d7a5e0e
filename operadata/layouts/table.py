"""Reads CSV files and workbooks, allowing for any common separator, title rows, padding and empty rows."""

import csv
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from types import MappingProxyType

from operadata.clips import is_footage
from operadata.common.errors import InputError
from operadata.layouts.files import readable
from operadata.layouts.listing import name_key
from operadata.layouts.workbooks import is_workbook, read_sheets

SEPARATORS = ",;\t|，"
HEADER_WITHIN = 50
MAX_ROWS = 2_000_000
NO_ALIASES: Mapping[str, tuple[str, ...]] = MappingProxyType({})
_INVISIBLE = "\ufeff\u200b\u200c\u200d\u200e\u200f\u202a\u202c\u2060\x1a"


@dataclass(frozen=True, slots=True)
class Header:
    line: int
    separator: str
    columns: list[str]
    sheet: str | None = None
    """The sheet that has this header, if the file is a workbook."""


def column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", name_key(cell)).strip("_")


def find_header(
    path: Path, required: Collection[str], aliases: Mapping[str, tuple[str, ...]] = NO_ALIASES
) -> Header | None:
    """Returns the first line that names every required column, by its own name or by one of its `aliases`."""
    if is_workbook(path):
        headers = [
            replace(header, sheet=name)
            for name, rows in read_sheets(path).items()
            if (header := _header_among(path, {",": rows[:HEADER_WITHIN]}, required, aliases))
        ]
        if len(headers) > 1:
            raise InputError(f"{path}: the sheets {headers[0].sheet!r} and {headers[1].sheet!r} both fit. Keep one.")
        return headers[0] if headers else None
    with path.open(encoding="utf-8-sig") as file:
        head = list(islice(file, HEADER_WITHIN))
    rows_by_separator = {separator: [_split(line, separator) for line in head] for separator in SEPARATORS}
    return _header_among(path, rows_by_separator, required, aliases)


def _header_among(
    path: Path,
    rows_by_separator: Mapping[str, list[list[str]]],
    required: Collection[str],
    aliases: Mapping[str, tuple[str, ...]],
) -> Header | None:
    for index in range(len(rows_by_separator[","])):
        for separator, rows in rows_by_separator.items():
            columns = [column_name(cell) for cell in rows[index]]
            for name, others in aliases.items():
                if name not in columns and len(found := [column for column in columns if column in others]) == 1:
                    columns[columns.index(found[0])] = name
            if all(name in columns for name in required):
                _refuse_data_above(path, rows[:index])
                return Header(index + 1, separator, columns)
    return None


def read_header(path: Path, required: Collection[str], aliases: Mapping[str, tuple[str, ...]] = NO_ALIASES) -> Header:
    with readable(path):
        header = find_header(path, required, aliases)
    if header is None:
        raise InputError(
            f"{path}: no header with the columns {' and '.join(required)} in the first {HEADER_WITHIN} lines. "
            f"Start the file with a line such as {','.join(required)}."
        )
    return header


def read_rows(path: Path, header: Header) -> Iterator[tuple[int, dict[str, str]]]:
    """Yields each data row's line number, and its non-empty cells by column name."""
    count = 0
    with readable(path):
        if header.sheet is None:
            rows = _csv_rows(path, header)
        else:
            rows = enumerate(read_sheets(path)[header.sheet][header.line :], header.line + 1)
        for line, raw in rows:
            cells = [cell.strip().strip(_INVISIBLE).strip() for cell in raw]
            if _is_data(cells, header):
                if (count := count + 1) > MAX_ROWS:
                    raise InputError(f"{path} has over {MAX_ROWS:,} rows. Divide it into several datasets.")
                yield line, _named(cells, header, f"{path}, line {line}")


def _csv_rows(path: Path, header: Header) -> Iterator[tuple[int, list[str]]]:
    line = header.line + 1
    with path.open(encoding="utf-8-sig", newline="") as file:
        # Without `strict`, one stray quote would swallow the rest of the file.
        reader = csv.reader(
            islice(file, header.line, None), delimiter=header.separator, skipinitialspace=True, strict=True
        )
        try:
            for row in reader:
                yield line, row
                line = header.line + reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}, line {line}: {error}. Look for a stray quotation mark.") from error


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])


def _refuse_data_above(path: Path, rows: list[list[str]]) -> None:
    """Raises `InputError` if a data row is above the header, as happens when a whole sheet is sorted."""
    for number, row in enumerate(rows, 1):
        cells = [cell.strip() for cell in row if cell.strip()]
        if len(cells) > 1 and any(map(is_footage, cells)):
            raise InputError(f"{path}, line {number}: {cells[0]!r} is above the header. Move the header up.")


def _is_data(cells: list[str], header: Header) -> bool:
    """Returns False for an empty row, a comment, or a header that repeats because two files were joined."""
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
        elif cell and index:  # An unnamed first column is a data frame's index, and is ignored.
            raise InputError(
                f"{where}: {cell!r} is in a column that has no name. "
                f"Name the column, or put quotation marks around a value that holds {header.separator!r}."
            )
    return row
