"""Writes a table as CSV, for programs, and as Markdown."""

import re
from collections.abc import Iterable, Sequence

from operadata.common.spreadsheets import csv_text
from reports.formats.grid import Cell, Grid
from reports.formats.headings import heading
from reports.tables.base import Table, labels

WARNING = "> "
"""Starts each of a Markdown table's warnings."""


def as_csv(table: Table) -> str:
    rows = table.rows.round(6).astype(object)
    return csv_text(list(rows.columns), rows.where(rows.notna(), None).to_numpy().tolist())


def as_markdown(title: str, table: Table, grids: Sequence[Grid]) -> str:
    blocks = [f"# {title}", *(WARNING + _escaped(warning) for warning in table.warnings)]
    for grid in grids:
        if grid.title:
            blocks.append(f"## {_escaped(grid.title)}")
        stated = [f"{heading(key)}: {_escaped(text)}." for key, text in grid.context.items()]
        if grid.caveats:
            stated.insert(0, f"**Warnings: {_escaped(labels(grid.caveats))}.**")
        lines = [_line(_escaped(column.heading) for column in grid.columns)]
        lines.append(_line("---:" if column.numeric else "---" for column in grid.columns))
        lines += [_line(map(_cell, row)) for row in grid.rows]
        blocks += [" ".join(stated), "\n".join(lines)]
    blocks.append("\n".join(f"- {_escaped(note, keep_code=True)}" for note in table.notes))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _cell(cell: Cell) -> str:
    return f"{f'**{cell.text}**' if cell.best else _escaped(cell.text)} {cell.spread}".strip()


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _escaped(text: str, keep_code: bool = False) -> str:
    """Escapes whatever would become a tag, a link, emphasis or a new cell."""
    return re.sub(rf"([\\|<>*{'' if keep_code else '`'}]|\](?=\())", r"\\\1", " ".join(text.split()))
