"""Finds tables that mark footage as fake, whatever their headings and format, so that it is not read as real."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from operadata.clips import is_footage
from operadata.common.errors import InputError
from operadata.layouts.files import files_in, readable
from operadata.layouts.name_hints import FAKE_WORDS
from operadata.layouts.workbooks import is_workbook, read_sheets

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl")
LABEL_COLUMN = re.compile(r"labels?|class|target|is[ _-]?(deep)?fake|标签|標籤")
TRUE_VALUES = frozenset({"1", "1.0", "true", "yes"})
MAX_TABLE_CHARACTERS = 64_000_000
PARENT_LEVELS = 3
"""How many folders above the footage are searched for a table that labels it."""


def sign_in_tables(root: Path, reals: Collection[str], fakes: Collection[str], other_files: Iterable[str]) -> str:
    """Returns a sentence naming a table that contradicts the label of `reals`, or "" if none does.

    A table inside the folder counts if it calls one of `reals` fake, or anything at all while `fakes` is empty.
    A table above the folder counts only if it gives the path of one of `reals`.
    """
    tables = list(filter(_is_table, other_files))
    names = _spellings(reals) - _spellings(fakes) if tables else set()
    for table in tables:
        for row in _fake_rows(root / table):
            if not fakes or names.intersection(row):
                return f"{root / table} marks clips as fake ({', '.join(row)[:80]})."
    for folder in root.parents[:PARENT_LEVELS]:
        # Bare file names only identify the clips when the table is right beside their folder.
        prefixes = [f"{root.relative_to(folder).as_posix()}/", *([""] if folder == root.parent and not fakes else [])]
        if sign := _sign_above(folder, prefixes, reals):
            return sign
    return ""


def _sign_above(folder: Path, prefixes: list[str], reals: Collection[str]) -> str:
    """Searches the tables in an outer folder. They may be unrelated, so one that cannot be read is skipped."""
    try:
        tables = [folder / name for name in files_in(folder) if _is_table(name)]
    except InputError:
        return ""
    if not tables:
        return ""
    paths = {f"{prefix}{path}".lower() for prefix in prefixes for path in reals}
    suffixes = re.compile("|".join({re.escape("." + path.rpartition(".")[2]) for path in paths}))
    for table in tables:
        with suppress(InputError):
            if not is_workbook(table) and not suffixes.search(_text(table)):
                continue
            if marked := next((cell for row in _fake_rows(table) for cell in row if cell in paths), None):
                return f"{table} marks {marked} as fake."
    return ""


def _spellings(paths: Iterable[str]) -> set[str]:
    """Returns the ways in which a table may refer to the files."""
    return {name.lower() for path in paths for name in (path, path.rpartition("/")[2])}


def _is_table(name: str) -> bool:
    name = name.lower().rpartition("/")[2]
    return (
        not name.startswith("~$")
        and (name.endswith(TABLE_SUFFIXES) or is_workbook(name))
        and not name.endswith(".keypoints.csv")
    )


def _fake_rows(table: Path) -> Iterator[list[str]]:
    """Yields the rows that hold a word for fake, or a true value in a label column or beside a file name."""
    label_columns: list[int] = []
    for raw in _rows(table):
        row = [cell.strip(" \"'").lower().replace("\\", "/").removeprefix("./") for cell in raw]
        names_file = any(map(is_footage, row))
        headings = [] if names_file else [index for index, cell in enumerate(row) if LABEL_COLUMN.fullmatch(cell)]
        if headings and not label_columns:
            label_columns = headings
            continue
        labels = row if names_file and len(row) == 2 else [row[index] for index in label_columns if index < len(row)]
        if TRUE_VALUES.intersection(labels) or any(map(FAKE_WORDS.fullmatch, row)):
            yield row


def _rows(table: Path) -> Iterable[list[str]]:
    """Returns a table's cells, split loosely. That is enough to search them, and works whatever the format."""
    if is_workbook(table):
        with readable(table):
            return [row for sheet in read_sheets(table).values() for row in sheet]
    text = _text(table)
    if table.suffix.lower() in (".json", ".jsonl"):
        with suppress(ValueError, RecursionError):
            documents = text.splitlines() if table.suffix.lower() == ".jsonl" else [text]
            return [row for document in documents for row in _json_rows(json.loads(document), "")]
    return (re.split("[,;\t|，]", line) if re.search("[,;\t|，]", line) else _pair(line) for line in text.splitlines())


def _text(table: Path) -> str:
    with readable(table), table.open(encoding="utf-8-sig", errors="replace") as stream:
        return stream.read(MAX_TABLE_CHARACTERS).lower()


def _pair(line: str) -> list[str]:
    """Splits a line such as `a.mp4 1` at its space, and leaves prose whole."""
    words = line.split()
    return words if any(map(is_footage, words)) else [line]


def _json_rows(value: Any, key: str) -> Iterator[list[str]]:
    """Yields a row for each JSON object and each `file: value` entry. A true label becomes the word `fake`."""
    if isinstance(value, list):
        for item in value:
            yield from _json_rows(item, key)
    elif isinstance(value, dict):
        row = [key]
        for name, item in value.items():
            if isinstance(item, dict | list) or is_footage(name):
                yield from _json_rows(item, name)
            else:
                is_true_label = LABEL_COLUMN.fullmatch(name.lower()) and str(item).lower() in TRUE_VALUES
                row.append("fake" if is_true_label else str(item))
        yield row
    elif isinstance(value, str) or is_footage(key):
        yield [key, str(value)]
