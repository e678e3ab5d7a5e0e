"""A table as CSV, Markdown and LaTeX, and all of them as a page."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader

from operadata.inventory import csv_text
from reports.tables import Table

LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}


def cells(rows: pd.DataFrame) -> list[list[str]]:
    """Each value as people read it."""

    def show(column: str, value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        return (
            "undefined"
            if pd.isna(value)
            else f"{value:+z.3f}"
            if column.endswith(("_change", "_low", "_high"))
            else f"{value:.3f}"
        )

    return [[show(str(column), value) for column, value in row.items()] for row in rows.to_dict("records")]


def numeric(rows: pd.DataFrame) -> list[bool]:
    return [pd.api.types.is_numeric_dtype(kind) for kind in rows.dtypes]


def as_csv(table: Table) -> str:
    rows = table.rows.round(6).astype(object)
    return csv_text(list(rows.columns), rows.where(rows.notna(), None).to_numpy().tolist())


def as_markdown(table: Table) -> str:
    def line(values: Sequence[str]) -> str:
        return "| " + " | ".join(re.sub(r"([\\|<>*`\[\]])", r"\\\1", value) for value in values) + " |"

    rule = ["---:" if is_number else "---" for is_number in numeric(table.rows)]
    grid = [] if table.rows.empty else [*map(line, [list(table.rows.columns), rule, *cells(table.rows)]), ""]
    return "\n".join([f"# {table.title}", "", *grid, *(f"- {note}" for note in table.notes), ""])


def as_latex(table: Table) -> str:
    def text(value: str) -> str:
        return re.sub(r"[\\~^<>|&%$#_{}]", lambda found: LATEX.get(found[0], f"\\{found[0]}"), value)

    header, *body = (" & ".join(map(text, row)) + r" \\" for row in [list(table.rows.columns), *cells(table.rows)])
    alignment = "".join("r" if is_number else "l" for is_number in numeric(table.rows))
    caption = text(" ".join([f"{table.title}.", *table.notes]))
    grid = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n".join([r"\begin{table}", rf"\caption{{{caption}}}", *grid, r"\end{table}", ""])


def as_page(tables: Sequence[Table], datasets: Sequence[str]) -> str:
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True)
    template = environment.get_template("formats.html.j2")
    return template.render(tables=tables, datasets=datasets, cells=cells, numeric=numeric)


FORMATS = {".csv": as_csv, ".md": as_markdown, ".tex": as_latex}
