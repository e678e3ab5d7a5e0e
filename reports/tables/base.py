"""Defines a table, and attaches to each row the source of its numbers and the warnings about them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from reports.metrics.subsets import SAME_PEOPLE
from reports.scores.caveats import NOT_CHECKED, Caveat
from reports.scores.results import Results

SOURCE = "@"
"""A hidden column with each row's `Source`. A column `@name` overrides it for the column `name`."""
CAVEATS = "@@"
"""A hidden column with each row's warnings, as a tuple of `Caveat`."""
VALIDATION = "validation"
"""Stands for the validation split in `Source.conditions`."""
TRAINING = ["supervision", "pretraining"]
SIZES = ["groups", "clips", "rejects"]
BY_DATASET = ("protocol", "dataset")


@dataclass(frozen=True)
class Source:
    """The scores that a number was computed from. The page lists them when the number is clicked."""

    run: str
    dataset: str = ""
    conditions: tuple[str, ...] = ()
    method: str = ""
    same_people: bool = False
    """Whether the method's fakes are compared only with real clips of the same people."""
    constant: bool = False
    """This flag and the next two explain why a number is missing."""
    per_clip: bool = False
    has_threshold: bool = True


@dataclass(frozen=True)
class Table:
    linked: pd.DataFrame
    """The columns of the CSV file, and hidden ones whose names start with `@`."""
    notes: Sequence[str]
    """How to read the table or, if it has no rows, why."""
    run_warnings: Sequence[str] = ()
    """What went wrong in training, and which runs are missing."""
    sections: Sequence[str] = BY_DATASET
    """The table is shown in one section for each value of these columns."""
    secondary: Collection[str] = ()
    """Columns that the page shows only on request, and that LaTeX leaves out."""
    best_within: Sequence[str] | None = ()
    """The best value is marked among the rows of a section that agree in these columns. None marks nothing."""
    pivot: str | None = None
    """If set, each metric is shown as a matrix of recipes by this column."""
    dataset_columns: Mapping[str, str] = field(default_factory=dict)
    """In a table with one column per dataset, the metric that each of those columns holds."""

    @property
    def rows(self) -> pd.DataFrame:
        """The rows as the CSV file has them."""
        rows = self.linked[[column for column in self.linked if not column.startswith(SOURCE)]]
        if "leak" in rows and "leak" not in self.dataset_columns:
            unchecked = rows["leak"].isna() & self.linked[SOURCE].notna()
            rows = rows.assign(leak=rows["leak"].round(6).astype(object).mask(unchecked, NOT_CHECKED))
        return rows.assign(warnings=self.linked[CAVEATS].map(labels)) if CAVEATS in self.linked else rows

    @property
    def warnings(self) -> list[str]:
        """Every warning about the table, as a sentence."""
        caveats = distinct(self.linked.get(CAVEATS, ()))
        return [*dict.fromkeys(caveat.sentence for caveat in caveats), *self.run_warnings]


def labels(caveats: Iterable[Caveat]) -> str:
    return "; ".join(caveat.label for caveat in caveats)


def distinct(caveats_by_row: Iterable[Iterable[Caveat]]) -> tuple[Caveat, ...]:
    return tuple(dict.fromkeys(caveat for caveats in caveats_by_row for caveat in caveats))


def labelled_rows(rows: pd.DataFrame, recipes: Mapping[str, str]) -> pd.DataFrame:
    """Returns the rows of these recipes, in their order, each with its label in the column `row`."""
    return pd.DataFrame({"row": list(recipes), "recipe": list(recipes.values())}, dtype=str).merge(rows, on="recipe")


def source_of(
    results: Results, run: Any, dataset: str, conditions: str, method: str = "", reals: str = ""
) -> Source | None:
    """Returns None for a row with no run, such as a probe's. `conditions` are separated by spaces."""
    if not (clean := results.clean_rows.get((run, dataset))):
        return None
    constant = 0 < clean["constant_models"] == clean["models"]
    gaps = constant, clean["per_clip"], clean["has_threshold"]
    return Source(run, dataset, tuple(conditions.split()), method, reals == SAME_PEOPLE, *gaps)


def with_sources(results: Results, rows: pd.DataFrame) -> pd.DataFrame:
    """Adds `SOURCE`, `CAVEATS`, `leak` and `footage` to rows that have `run`, `dataset` and `condition`."""
    runs = [(run if isinstance(run, str) else "", name) for run, name in zip(rows["run"], rows["dataset"], strict=True)]
    keys = [key for key in ("run", "dataset", "condition", "method", "reals") if key in rows]
    sources = [source_of(results, *values) for values in rows[keys].to_numpy()]
    columns = {
        SOURCE: pd.Series(sources, rows.index, object),
        CAVEATS: pd.Series([results.caveats.get(key, results.caveats["", key[1]]) for key in runs], rows.index, object),
        "footage": [results.datasets[name].footage for _, name in runs],
    }
    if "leak" not in rows:
        columns["leak"] = pd.Series([results.clean_rows.get(key, {}).get("leak") for key in runs], rows.index, float)
    if "val_auc" in rows:
        validation = [Source(run, conditions=(VALIDATION,)) if run else None for run, _ in runs]
        columns[f"{SOURCE}val_auc"] = pd.Series(validation, rows.index, object)
    return rows.assign(**columns)


def table(
    results: Results,
    rows: pd.DataFrame,
    columns: Sequence[str],
    if_empty: str,
    notes: Sequence[str] = (),
    missing_runs: Sequence[str] = (),
    **layout: Any,
) -> Table:
    """Makes a table of rows that have `protocol`, `dataset`, `run` and `condition`. `layout` is passed to `Table`."""
    rows = with_sources(results, rows.sort_values(list(BY_DATASET), kind="stable").reset_index(drop=True))
    added = [column for column in rows if column.startswith(("published_", SOURCE))]
    shown = rows[list(dict.fromkeys([*columns, *added, "leak", "footage"]))]
    names = {key: shown[key].map(results.display_name, "ignore") for key in ("recipe", "against") if key in shown}
    warnings = [*training_warnings(results, rows), *missing_runs]
    return Table(shown.assign(**names), notes if len(rows) else [if_empty], warnings, **layout)


def training_warnings(results: Results, rows: pd.DataFrame) -> list[str]:
    """Returns what training and scoring noted about the runs in these rows, and any mix of library versions."""
    names = set(rows["run"])
    runs = [run for run in results.runs if run.run in names]
    warnings = [f"{run.run}: {note}." for run in runs for note in run.notes]
    versions: dict[str, list[str]] = {}
    for library, version in sorted({pair for run in runs for pair in run.versions}):
        versions.setdefault(library, []).append(version)
    if mixed := [f"{library} {' and '.join(used)}" for library, used in versions.items() if len(used) > 1]:
        warnings.append(f"These models were trained with different versions: {'; '.join(mixed)}.")
    return warnings


def not_run(results: Results, recipes: Collection[str] | None = None) -> list[str]:
    """Returns a sentence for each reason why runs of these recipes, or of any, have no scores."""
    reasons: dict[str, list[str]] = {}
    for run in results.runs:
        if recipes is None or run.recipe in recipes:
            for why in run.not_run:
                reasons.setdefault(why, []).append(run.run)
    return [f"Not run: {', '.join(runs)}, because {why}." for why, runs in reasons.items()]
