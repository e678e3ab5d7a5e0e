"""Reads the sheets of an .xlsx workbook as rows of text."""

import datetime
import re
import warnings
import zipfile
from functools import lru_cache
from pathlib import Path
from typing import Any

from operadata.common.errors import InputError

SUFFIXES = (".xlsx", ".xlsm")
UNSUPPORTED_SUFFIXES = (".xls", ".xlsb", ".ods", ".numbers")
MAX_UNPACKED_BYTES = 100 << 20
MAX_CELLS = 5_000_000
UNCALCULATED = "=…"
"""The text given for a formula whose result was not saved."""
Sheets = dict[str, list[list[str]]]


def is_workbook(path: Path | str) -> bool:
    return str(path).lower().endswith(SUFFIXES + UNSUPPORTED_SUFFIXES)


def read_sheets(path: Path) -> Sheets:
    """Returns each sheet's rows by the sheet's name. Every cell of a merged range gets the range's value."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} is in a format that cannot be read. Save it as .xlsx or as 'CSV UTF-8'.")
    status = path.stat()
    return _read_cached(path.absolute(), (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=1)
def _read_cached(path: Path, version: tuple[int, ...]) -> Sheets:
    """Parses a workbook once for layout detection, its header and its rows. `version` is only part of the cache key."""
    values, formulas = _load(path, data_only=True), _load(path, data_only=False)
    sheets = {}
    for sheet in values.worksheets:
        if sheet.max_row * sheet.max_column > MAX_CELLS:
            raise InputError(f"{path}: the sheet {sheet.title!r} spans over {MAX_CELLS:,} cells. Save it as CSV.")
        rows = [[_cell_text(cell, formulas[sheet.title]) for cell in row] for row in sheet.iter_rows()]
        for merged in sheet.merged_cells.ranges:
            for row, column in merged.cells:
                rows[row - 1][column - 1] = rows[merged.min_row - 1][merged.min_col - 1]
        sheets[sheet.title] = rows
    return sheets


def _load(path: Path, data_only: bool) -> Any:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to over {MAX_UNPACKED_BYTES >> 20} MB. Save it as 'CSV UTF-8'.")
        # openpyxl warns about features that it would drop when saving, which do not matter for reading.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return openpyxl.load_workbook(path, data_only=data_only)
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} is damaged, encrypted or not a workbook. Save it again as .xlsx.") from error


def _cell_text(cell: Any, formulas: Any) -> str:
    value = cell.value
    if value is None:
        if cell.data_type == "n" and formulas.cell(cell.row, cell.column).data_type == "f":
            return UNCALCULATED
        return ""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        return _time_text(value.total_seconds(), cell.number_format)
    if type(value) is int and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return str(value)


def _time_text(total_seconds: float, number_format: str) -> str:
    """Returns a time as the sheet shows it, so that a typed `12:30`, stored as 12 hours 30 minutes, stays `12:30`."""
    minutes, seconds = divmod(round(total_seconds, 3), 60)
    clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
    if seconds or "h" not in number_format.lower():
        return f"{clock}:{seconds:06.3f}"
    return f"{clock}:00" if "ss" in number_format.lower() else clock
