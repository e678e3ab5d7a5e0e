"""The values in a manifest's cells. A `ValueError` says what is wrong with one and how to fix it."""

import re
import unicodedata

from operadata.clips import FAKE, REAL
from operadata.layouts.listing import SPLIT_NAMES, fold

# Matched with their case, because Na and Nan are names.
BLANKS = frozenset(
    {"-", "--", "–", "—", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "none", "\\N"}
)
LABELS = {"real": REAL, "0": REAL, "0.0": REAL, "fake": FAKE, "1": FAKE, "1.0": FAKE}
_SPOILT = re.compile(r"#(REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|##+)|\d[.,]\d+E\+[1-9]\d")
_AS_TEXT = re.compile(r'="(.*)"|\'(\d+)')
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]\d(?:[.,]\d+)?)")
_PLAIN = re.compile(r"\+?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([,.' ’])\d{3})(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


def text(cell: str) -> str:
    """Without the marks that make a spreadsheet keep `007` as text; empty for a placeholder."""
    if cell in BLANKS:
        return ""
    if _SPOILT.fullmatch(cell):
        raise ValueError("was spoilt by a spreadsheet. Format the column as text and type it again")
    if "\n" in cell or "\r" in cell:
        raise ValueError("runs over several lines. Remove the line break, or look for a stray quotation mark")
    return (marked[1] or marked[2] or "") if (marked := _AS_TEXT.fullmatch(cell)) else cell


def label(cell: str) -> int:
    if fold(cell) not in LABELS:
        raise ValueError("is not a label. Write real or fake (or 0 for real and 1 for fake)")
    return LABELS[fold(cell)]


def split(cell: str) -> str:
    if fold(cell) not in SPLIT_NAMES:
        raise ValueError("is not a split. Write train, val or test, or leave it empty")
    return SPLIT_NAMES[fold(cell)]


def shows_decimal_comma(cell: str) -> bool:
    """Whether the cell holds a comma that cannot be marking thousands."""
    return bool(re.fullmatch(r"[\d.:]*,(\d{1,2}|\d{4,})|0,\d+", cell))


def number(cell: str, decimal_comma: bool) -> float:
    """`decimal_comma` says that other cells of the file have one, which settles `1,234` and unsettles `1.234`."""
    cell = unicodedata.normalize("NFKC", cell)
    if either := _EITHER_WAY.fullmatch(cell):
        if (either[1] == ",") != decimal_comma:
            whole, decimal = cell.replace(either[1], ""), cell.replace(",", ".")
            raise ValueError(f"could be a decimal or thousands. Write {decimal}0 or {whole}")
    elif grouped := _GROUPED.fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    if not _PLAIN.fullmatch(cell):
        raise ValueError("is not a number of zero or more. Write it like 12.5, with no unit")
    return round(float(cell.replace(",", ".")), 6)


def seconds(cell: str, decimal_comma: bool) -> float:
    cell = unicodedata.normalize("NFKC", cell)
    if ":" not in cell:
        return number(cell, decimal_comma)
    if not (clock := _CLOCK.fullmatch(cell)):
        raise ValueError("is not a time. Write seconds (90.5), mm:ss (01:30.5) or h:mm:ss (0:01:30.5)")
    return round(int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", ".")), 6)
