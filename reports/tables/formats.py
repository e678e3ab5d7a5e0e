"""A table as CSV, Markdown and LaTeX, and its cells as people read them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from operadata.common.spreadsheets import csv_text
from reports.tables.base import BLANK, LINK, SPREAD, Table

LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
DIGITS = {"memory_mb": 0, "fps": 1, "latency_ms": 1, "training_s": 1, "epochs": 1, "size_mb": 2, "leak": 2}


@dataclass(frozen=True)
class Cell:
    text: str
    spread: str = ""
    """The deviation over seeds and the 95% interval."""
    value: float | None = None
    link: tuple[str, str, str] | None = None

    def __str__(self) -> str:
        return f"{self.text} {self.spread}".strip()


@dataclass(frozen=True)
class Grid:
    columns: list[str]
    numeric: list[bool]
    cells: list[list[Cell]]

    @classmethod
    def of(cls, table: Table, most: int | None = None) -> Grid:
        rows = table.rows
        columns = [c for c in rows if not any(c.endswith(part) and c.removesuffix(part) in rows for part in SPREAD)]
        records = table.linked[:most].to_dict("records")
        numeric = [pd.api.types.is_numeric_dtype(rows[column]) for column in columns]
        return cls(columns, numeric, [[_cell(row, column) for column in columns] for row in records])


def _cell(row: Mapping[Any, Any], column: str) -> Cell:
    value, link = row[column], row.get(f"{LINK}{column}", row.get(LINK))
    link = link if isinstance(link, tuple) else None
    if pd.isna(value):
        measured = link and isinstance(value, float) and column not in BLANK and not column.startswith("published_")
        return Cell("undefined" if measured else "not run" if "not run" in row.values() else "")
    if not isinstance(value, float):
        return Cell(str(value), value=value if isinstance(value, int) else None, link=link)
    form = f"{'+z' if column.endswith('change') else ''}.{DIGITS.get(column, 3)}f"
    deviation, low, high = (row.get(f"{column}{part}") for part in SPREAD)
    spread = [f"± {deviation:.3f}"] if pd.notna(deviation) else []
    spread += [f"[{low:{form}}, {high:{form}}]"] if pd.notna(low) else []
    return Cell(f"{value:{form}}", " ".join(spread), value, None if column.startswith("published_") else link)


def as_csv(title: str, table: Table) -> str:
    rows = table.rows.round(6).astype(object)
    return csv_text(list(rows.columns), rows.where(rows.notna(), None).to_numpy().tolist())


def as_markdown(title: str, table: Table) -> str:
    def text(value: object, special: str = "`") -> str:
        return re.sub(rf"([\\|<>*{special}]|\](?=\())", r"\\\1", " ".join(str(value).split()))

    def line(values: Sequence[object]) -> str:
        return "| " + " | ".join(map(text, values)) + " |"

    grid = Grid.of(table)
    rule = ["---:" if is_number else "---" for is_number in grid.numeric]
    lines = [line(grid.columns), line(rule), *map(line, grid.cells), ""] if grid.cells else []
    return "\n".join([f"# {title}", "", *lines, *(f"- {text(note, '')}" for note in table.notes), ""])


def as_latex(title: str, table: Table) -> str:
    def text(value: object) -> str:
        return re.sub(
            r"[\\~^<>|&%$#_{}±\[\]]", lambda found: LATEX.get(found[0], f"\\{found[0]}"), " ".join(str(value).split())
        )

    grid = Grid.of(table)
    rows: list[Sequence[object]] = [grid.columns, *grid.cells]
    header, *body = (" & ".join(map(text, row)) + r" \\" for row in rows)
    alignment = "".join("r" if is_number else "l" for is_number in grid.numeric)
    caption = text(" ".join([f"{title}.", *table.notes]))
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n".join([r"\begin{table}", rf"\caption{{{caption}}}", *lines, r"\end{table}", ""])


FORMATS = {".csv": as_csv, ".md": as_markdown, ".tex": as_latex}
