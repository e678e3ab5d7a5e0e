"""Lays a table out as grids of formatted cells. The page, Markdown and LaTeX all show these grids."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from reports.formats.headings import DIGITS, HIGHER_IS_BETTER, LOWER_IS_BETTER, heading
from reports.metrics.definitions import METRICS, VERDICT
from reports.scores.caveats import Caveat, leak_text
from reports.scores.results import SPREAD
from reports.tables.base import CAVEATS, SOURCE, Source, Table, distinct, labels
from reports.tables.general import PROBE
from reports.tables.sdda import NOT_RUN

DESCRIPTIONS = ("supervision", "pretraining", "trained_on", "hardware")
CONTEXT = ("groups", "clips", "seeds", "folds", "rejects", "leak", *DESCRIPTIONS, "reals", "tested_on", "as_in_paper")
"""If one of these columns has the same value in every row, it is stated once, above the grid."""
SECONDARY = (
    "seeds",
    "folds",
    "clips",
    "crops",
    "unscored",
    "rejects",
    "leak",
    "pretraining",
    "trained_on",
    "p",
    "reals",
    "tested_on",
)
FRAME_METRICS = ("frame_auc", "ap", "accuracy", "balanced_accuracy", "f1")
type Row = Mapping[Any, Any]


@dataclass(frozen=True)
class Column:
    key: str
    heading: str
    numeric: bool = False
    secondary: bool = False
    metric: str = ""
    """The metric's name, where the heading is that of a dataset or a condition."""


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    value: float | None = None
    deviation: str = ""
    interval: str = ""
    source: Source | None = None
    best: bool = False

    @property
    def spread(self) -> str:
        return f"{self.deviation} {self.interval}".strip()


@dataclass(frozen=True)
class Grid:
    title: str
    context: Mapping[str, str]
    """The value of each column that is the same in every row."""
    caveats: Sequence[Caveat]
    """The warnings that apply to every row. The others are in a column."""
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    descriptions: Mapping[str, Mapping[str, str]]
    """Each run's `DESCRIPTIONS`, by the name of its row."""
    secondary: bool = False


def grids(table: Table) -> list[Grid]:
    """Returns a grid for each section of the table or, in a pivoted table, for each section and metric."""
    sections: dict[str, list[Row]] = defaultdict(list)
    for row in table.linked.to_dict("records"):
        sections[_title(table, row)].append(row)
    columns = list(_columns(table))
    if table.pivot:
        return [grid for title, rows in sections.items() for grid in _matrices(table.pivot, title, rows, columns)]
    return [_grid(table, title, rows, columns) for title, rows in sections.items()]


def format_cell(row: Row, key: str, metric: str = "") -> Cell:
    """Formats one value with its spread. `metric` is needed where the column is named after a dataset."""
    value, metric = row[key], metric or key
    source = row.get(f"{SOURCE}{key}", row.get(SOURCE))
    source = source if isinstance(source, Source) and not metric.startswith("published_") else None
    if metric == "leak":
        return Cell(leak_text(value) if source else "")
    if pd.isna(value):
        if source and metric.removeprefix("video_") in (*METRICS, *FRAME_METRICS):
            return Cell(_why_missing(source, metric))
        return Cell(NOT_RUN if row.get("supervision") == NOT_RUN else "")
    if not isinstance(value, float):
        return Cell(str(value), source=source if key == "evidence" else None)
    if metric == "change" and value == 0 and pd.isna(row["p"]):
        return Cell("reference")
    form = f"{'+z' if metric.endswith('change') else ''}.{DIGITS.get(metric, 3)}f"
    deviation, low, high = (row.get(f"{key}{part}") for part in SPREAD)
    bound_form = form if metric.endswith("change") else ".2f"
    interval = "" if pd.isna(low) else f"[{low:{bound_form}}, {high:{bound_form}}]"
    return Cell(f"{value:{form}}", value, "" if pd.isna(deviation) else f"± {deviation:.3f}", interval, source)


def _why_missing(source: Source, metric: str) -> str:
    if source.constant:
        return "constant scores"
    if not source.has_threshold and metric.removeprefix("video_") in VERDICT:
        return "no threshold"
    if source.per_clip and metric in FRAME_METRICS:
        return "video only"
    return "undefined"


def _title(table: Table, row: Row) -> str:
    """Returns a section's title, such as "opera, protocol main, ablation fusion"."""
    keys = sorted((key for key in table.sections if pd.notna(row[key])), key=lambda key: key != "dataset")
    return ", ".join(row[key] if key == "dataset" else f"{heading(key).lower()} {row[key]}" for key in keys)


def _columns(table: Table) -> Iterator[Column]:
    rows = table.linked
    for key in rows:
        is_spread = any(key.endswith(part) and key.removesuffix(part) in rows for part in SPREAD)
        among_warnings = key == "footage" and key not in table.dataset_columns
        if is_spread or among_warnings or key.startswith(SOURCE) or key in table.sections:
            continue
        if key in table.dataset_columns:
            yield Column(key, key, numeric=True, metric=table.dataset_columns[key])
        elif key.removeprefix("published_") in table.dataset_columns:
            yield Column(key, f"Published on {key.removeprefix('published_')}", numeric=True)
        else:
            secondary = key in table.secondary or (key in SECONDARY and SOURCE in rows) or key == "pretraining"
            yield Column(key, heading(key), pd.api.types.is_numeric_dtype(rows[key]), secondary)


def _grid(table: Table, title: str, rows: Sequence[Row], columns: Sequence[Column]) -> Grid:
    context = _context(rows, [column for column in columns if not column.metric])
    shown = [column for column in columns if column.key not in context]
    by_column = [[format_cell(row, column.key, column.metric) for row in rows] for column in shown]
    if table.best_within is not None:
        rivals = [tuple(row[key] for key in table.best_within) for row in rows]
        by_column = [_marked(cells, c.metric or c.key, rivals) for c, cells in zip(shown, by_column, strict=True)]
    return _finish(title, context, rows, shown, by_column)


def _matrices(pivot: str, title: str, rows: Sequence[Row], columns: Sequence[Column]) -> Iterator[Grid]:
    """Yields a grid for each metric, with a row for each recipe and a column for each value of `pivot`."""
    found = {(row["recipe"], row[pivot]): row for row in rows}
    recipes, values = {row["recipe"]: row for row in rows}, list(dict.fromkeys(row[pivot] for row in rows))
    context = _context(rows, columns)
    for metric in columns:
        if metric.key in HIGHER_IS_BETTER or metric.key == "video_fpr":
            shown = [Column(value, value, numeric=True, metric=metric.key) for value in values]
            by_column = [[Cell(recipe) for recipe in recipes]]
            for value in values:
                cells = [format_cell(found[r, value], metric.key) if (r, value) in found else Cell("") for r in recipes]
                by_column.append(_marked(cells, metric.key, [()] * len(cells)))
            shown.insert(0, Column("recipe", heading("recipe")))
            grid = _finish(f"{title}: {metric.heading}", context, list(recipes.values()), shown, by_column)
            yield replace(grid, secondary=metric.secondary)


def _is_run(row: Row) -> bool:
    """Returns False for a probe, and for a detector that was not run."""
    return row.get("supervision") not in (PROBE, NOT_RUN)


def _context(rows: Sequence[Row], columns: Sequence[Column]) -> dict[str, str]:
    keys, runs = {column.key for column in columns}, list(filter(_is_run, rows))
    texts = {key: {format_cell(row, key).text for row in runs} for key in CONTEXT if key in keys}
    return {key: values.pop() for key, values in texts.items() if len(values) == 1}


def _marked(cells: Sequence[Cell], metric: str, rivals: Sequence[object]) -> list[Cell]:
    """Marks the best cell among those with the same entry in `rivals`. If all are equal, none is marked."""
    if metric not in HIGHER_IS_BETTER | LOWER_IS_BETTER:
        return list(cells)
    values: dict[object, set[float]] = defaultdict(set)
    for cell, key in zip(cells, rivals, strict=True):
        if cell.source and cell.value is not None:
            values[key].add(float(cell.text))
    choose = max if metric in HIGHER_IS_BETTER else min
    best = {key: choose(found) for key, found in values.items() if len(found) > 1}
    return [
        replace(cell, best=True)
        if cell.source and cell.value is not None and float(cell.text) == best.get(key)
        else cell
        for cell, key in zip(cells, rivals, strict=True)
    ]


def _finish(
    title: str,
    context: Mapping[str, str],
    rows: Sequence[Row],
    columns: Sequence[Column],
    by_column: Sequence[Sequence[Cell]],
) -> Grid:
    """Completes a grid. Warnings that all its runs share go above it, and the others go in a last column."""
    runs = [row.get(CAVEATS, ()) for row in rows if _is_run(row)]
    shared = [caveat for caveat in distinct(runs) if all(caveat in caveats for caveats in runs)]
    own = [Cell(labels(caveat for caveat in row.get(CAVEATS, ()) if caveat not in shared)) for row in rows]
    both = [*zip(columns, by_column, strict=True), (Column("warnings", heading("warnings")), own)]
    filled = [(column, cells) for column, cells in both if any(cell.text for cell in cells)]
    # A leak other than 0% is among the warnings already.
    stated = {key: text for key, text in context.items() if text and (key != "leak" or text == leak_text(0))}
    descriptions = {
        name.text: {key: row[key] for key in DESCRIPTIONS if isinstance(row.get(key), str)}
        for name, row in zip(by_column[0], rows, strict=True)
        if _is_run(row)
    }
    cells = list(zip(*(cells for _, cells in filled), strict=True))
    return Grid(title, stated, shared, [column for column, _ in filled], cells, descriptions)
