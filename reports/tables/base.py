"""A table, and the notes that go with whatever it shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from reports.scores.results import Results

RENDERED = "Rendered footage: these figures check the pipeline, and say nothing about real deepfakes."
UNDEFINED = "A figure is undefined where a test set held one class or one person, or a verdict had no threshold."
LINK = "@"
"""The column of each row's run, dataset and condition. `@name` holds those of the column `name` alone."""
STATED = ["supervision", "pretraining"]
BEHIND = ["groups", "clips", "rejects"]
SPREAD = ("_sd", "_low", "_high")
BLANK = ("p", "p_holm", "val_auc", "brier")
"""Where these are absent, there was nothing to measure."""


@dataclass(frozen=True)
class Table:
    linked: pd.DataFrame
    notes: list[str]

    @property
    def rows(self) -> pd.DataFrame:
        return self.linked[[column for column in self.linked if not column.startswith(LINK)]]


def with_spread(*metrics: str) -> list[str]:
    return [f"{metric}{part}" for metric in metrics for part in ("", *SPREAD)]


def links(rows: pd.DataFrame) -> list[tuple[str, str, str] | None]:
    keys = zip(rows["run"], rows["dataset"], rows["condition"], strict=True)
    return [key if all(isinstance(part, str) for part in key) else None for key in keys]


def labelled_rows(rows: pd.DataFrame, recipes: Mapping[str, str]) -> pd.DataFrame:
    """The rows of these recipes, in their order, each with its label as `row`."""
    return pd.DataFrame({"row": list(recipes), "recipe": list(recipes.values())}, dtype=str).merge(rows, on="recipe")


def table(results: Results, rows: pd.DataFrame, columns: Sequence[str], absent: str, *notes: str) -> Table:
    """Of rows that have `protocol`, `dataset`, `run` and `condition`."""
    rows = rows.sort_values(["protocol", "dataset"], kind="stable").reset_index(drop=True)
    shown = rows[[*columns, *(column for column in rows if column.startswith(("published_", LINK)))]].copy()
    kinds = {name: "rendered" if facts.rendered else "recorded" for name, facts in results.datasets.items()}
    shown["footage"], shown[LINK] = rows["dataset"].map(kinds), links(rows)
    return Table(shown, annotations(results, rows, shown, absent, notes))


def annotations(
    results: Results, rows: pd.DataFrame, shown: pd.DataFrame, absent: str, notes: Sequence[str]
) -> list[str]:
    if rows.empty:
        return [absent, *(note for note in notes if note.startswith("Not run"))]
    datasets = {name: facts for name, facts in results.datasets.items() if name in set(rows["dataset"])}
    needed = [c for c in shown if not (c in BLANK or c.endswith(SPREAD) or c.startswith((LINK, "published_")))]
    figures = shown.loc[shown.filter(regex=f"^{LINK}").notna().any(axis=1), needed]
    return [
        *([RENDERED] if any(facts.rendered for facts in datasets.values()) else []),
        *notes,
        *([UNDEFINED] if figures.select_dtypes(float).isna().any(axis=None) else []),
        *(f"Of {run.run}: {note}." for run in results.runs if run.run in set(rows["run"]) for note in run.notes),
        *(f"Shortcut in {name}: {facts.shortcuts}." for name, facts in datasets.items() if facts.shortcuts),
    ]


def not_run(results: Results, recipes: Sequence[str] | None = None) -> list[str]:
    reasons: dict[str, list[str]] = {}
    for run in results.runs:
        for why in run.not_run if recipes is None or run.recipe in recipes else ():
            reasons.setdefault(why, []).append(run.run)
    return [f"Not run: {', '.join(runs)}, because {why}." for why, runs in reasons.items()]
