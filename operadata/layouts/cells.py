"""Parses the cells of a table. Each parser raises a `ValueError` that says what is wrong and how to fix it."""

import math
import re
import unicodedata
from collections.abc import Iterable

from operadata.clips import FAKE, REAL
from operadata.layouts.listing import SPLIT_NAMES, name_key
from operadata.layouts.workbooks import UNCALCULATED

# These are case-sensitive, because Na and Nan are personal names.
BLANKS = frozenset(
    {"-", "--", "–", "—", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "none", "\\N"}
)
LABELS = {"real": REAL, "0": REAL, "0.0": REAL, "fake": FAKE, "1": FAKE, "1.0": FAKE}
_CORRUPTED = re.compile(r"#(REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!|##+)|\d[.,]\d+E\+[1-9]\d")
_AS_TEXT = re.compile(r'="(.*)"|\'(\d+)')
_PLAIN = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,3})?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:([,.' ’])\d{3})(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_DECIMAL_COMMA = re.compile(r"[+−-]?([\d.:]*,(\d{1,2}|\d{4,})|0,\d+|\d,\d+[eE][+-]?\d+)")


def text(cell: str) -> str:
    """Returns the text without the quoting that keeps `007` as text in a spreadsheet. A placeholder becomes empty."""
    if cell in BLANKS:
        return ""
    if cell == UNCALCULATED:
        raise ValueError("is a formula with no saved result. Open the workbook in a spreadsheet and save it")
    if _CORRUPTED.fullmatch(cell):
        raise ValueError("was corrupted by a spreadsheet. Format the column as text and type it again")
    if "\n" in cell or "\r" in cell:
        raise ValueError("runs over several lines. Remove the line break, or look for a stray quotation mark")
    return (marked[1] or marked[2] or "") if (marked := _AS_TEXT.fullmatch(cell)) else cell


def label(cell: str) -> int:
    if name_key(cell) not in LABELS:
        raise ValueError("is not a label. Write real or fake (or 0 for real and 1 for fake)")
    return LABELS[name_key(cell)]


def split(cell: str) -> str:
    if name_key(cell) not in SPLIT_NAMES:
        raise ValueError("is not a split. Write train, val or test, or leave it empty")
    return SPLIT_NAMES[name_key(cell)]


def uses_decimal_comma(cells: Iterable[str]) -> bool:
    """Returns whether any of a file's numeric cells holds a comma that cannot be a thousands separator."""
    return any("," in cell and _DECIMAL_COMMA.fullmatch(cell) for cell in cells)


def number(cell: str, decimal_comma: bool) -> float:
    """Returns the finite number in a cell, or raises `ValueError` if there is none or it could be read in two ways.

    `decimal_comma` comes from `uses_decimal_comma`. With it, `1,234` is 1.234 and `1.234` is ambiguous.
    Without it, `1.234` is 1.234 and `1,234` is ambiguous.
    """
    cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    if ambiguous := _AMBIGUOUS.fullmatch(cell):
        if (ambiguous[1] == ",") != decimal_comma:
            whole, decimal = cell.replace(ambiguous[1], ""), cell.replace(",", ".")
            raise ValueError(f"could be a decimal or thousands. Write {decimal}0 or {whole}")
    elif grouped := _GROUPED.fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    if not _PLAIN.fullmatch(cell) or math.isinf(value := float(cell.replace(",", "."))):
        raise ValueError("is not a number. Write it like 12.5, with no unit")
    return value


def non_negative(cell: str, decimal_comma: bool) -> float:
    """Returns a number of pixels or seconds, rounded to six decimals."""
    if (value := number(cell, decimal_comma)) < 0:
        raise ValueError("is negative. Write a number of zero or more")
    return round(abs(value), 6)


def pixels(cell: str, decimal_comma: bool) -> float:
    """Returns a position or size in pixels. `1.210` is refused, since 1,210 pixels is as likely as 1.21."""
    if thousands := re.fullmatch(r"([1-9])[.,](\d{3})", cell):
        raise ValueError(f"could be a decimal or thousands. Write whole pixels, such as {thousands[1]}{thousands[2]}")
    return non_negative(cell, decimal_comma)
