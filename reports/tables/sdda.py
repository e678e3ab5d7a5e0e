"""Builds SDDA's Tables 5 to 9, which have one column per dataset, and a table of controls."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from reports.metrics.measuring import FRAME
from reports.metrics.subsets import ALL
from reports.scores.caveats import Caveat
from reports.scores.results import SDDA_TERMS, SPREAD, Results, with_spread
from reports.tables.base import (
    BY_DATASET,
    CAVEATS,
    SIZES,
    SOURCE,
    TRAINING,
    Table,
    distinct,
    labelled_rows,
    not_run,
    table,
    training_warnings,
    with_sources,
)
from reports.tables.pairs import TEST, with_tests
from reports.tables.published import with_published

IF_EMPTY = "This table needs its rows under `papers.sdda`, with scores."
NOT_RUN = "not run"
LAST_EPOCH = ", last epoch"
"""Ends the heading of a column whose models kept their last epoch."""
RESERVED = ("detector", "warnings", *TRAINING)
"""A dataset with one of these names gets another heading."""


def sdda_auc(results: Results) -> Table:
    return _by_dataset(results, results.sdda.methods, "frame_auc", published_table=5)


def sdda_ap(results: Results) -> Table:
    return _by_dataset(results, results.sdda.methods, "ap", published_table=6)


def sdda_ablation_auc(results: Results) -> Table:
    return _by_dataset(results, results.sdda.variants, "frame_auc")


def sdda_ablation_ap(results: Results) -> Table:
    return _by_dataset(results, results.sdda.variants, "ap")


def sdda_transfer(results: Results) -> Table:
    return _by_dataset(results, results.sdda.methods, "frame_auc", transfer=True)


def sdda_supervised(results: Results) -> Table:
    return _by_dataset(results, results.sdda.supervised, "frame_auc")


def sdda_diagnostics(results: Results) -> Table:
    rows = results.clean.query("detector == 'sdda' and seen").assign(against=results.sdda.untrained)
    rows = rows if results.papers.sdda else rows[:0]
    spreads = ["embedding_spread", "descriptors_spread"]
    for name in spreads:
        by_model = ([model["watched"].get(name) for model in results.by_name[run].models] for run in rows["run"])
        rows[name] = pd.Series([pd.Series(values, dtype=float).min() for values in by_model], rows.index, float)
    terms = with_spread(*(f"{name}_auc" for name in SDDA_TERMS))
    found = [_term_aucs(results, run, dataset) for run, dataset in zip(rows["run"], rows["dataset"], strict=True)]
    rows = rows.join(pd.DataFrame(found, rows.index, terms, float))
    # The page lists each clip's score, and not its terms, so these cells link to nothing.
    rows = rows.assign(**{f"{SOURCE}{name}_auc": None for name in SDDA_TERMS})
    columns = [*BY_DATASET, "recipe", *with_spread("frame_auc"), *TEST, *terms, "val_auc", *spreads, *SIZES, *TRAINING]
    notes = [
        "The change is from the untrained encoder.",
        "The distance and the prediction error are the score's two terms. Each has its own AUC on crops.",
        "A spread is the standard deviation over real validation crops, relative to its value before training. "
        "Under 0.01, the model has collapsed.",
    ]
    return table(results, with_tests(results, rows, list(BY_DATASET)), columns, IF_EMPTY, notes)


def _term_aucs(results: Results, run: str, dataset: str) -> dict[str, float | None]:
    """Returns the frame AUC of each term of the run's score, with its spread."""
    return {
        f"{name}_{column}": row.get(column)
        for name, measured in results.by_name[run].terms.items()
        for row in measured.rows
        if (row["dataset"], row["level"], row["method"]) == (dataset, FRAME, ALL)
        for column in with_spread("auc")
    }


def _by_dataset(
    results: Results, recipes: Mapping[str, str], metric: str, transfer: bool = False, published_table: int = 0
) -> Table:
    """Returns a table with one row per recipe and one column per dataset, or per pair of datasets if `transfer`."""
    rows = labelled_rows(results.clean.query("unseen" if transfer else "seen"), recipes)
    missing = not_run(results, recipes.values())
    if rows.empty:
        why = "No one-class run was tested on a dataset that it was not trained on." if transfer else IF_EMPTY
        return Table(pd.DataFrame(columns=["detector", *TRAINING]), [why], missing)
    rows = with_sources(results, with_published(rows, results, "sdda", published_table))
    rows["heading"] = _headings(rows, transfer)
    untrained = {run.recipe for run in results.runs if run.not_run}
    labels = [label for label, recipe in recipes.items() if label in set(rows["row"]) or recipe in untrained]
    wide, sizes, headings = pd.DataFrame(index=pd.Index(labels, name="detector")), [], []
    for heading, column in rows.set_index("row").groupby("heading", sort=False):
        for name, shown in ((heading, column), (f"{heading}{LAST_EPOCH}", _at_last_epoch(results, column))):
            if shown is not None:
                headings.append(name)
                wide[name], wide[f"{SOURCE}{name}"] = shown[metric], shown[SOURCE]
                wide[[f"{name}{part}" for part in SPREAD]] = shown[[f"{metric}{part}" for part in SPREAD]]
        if f"published_{metric}" in column and column[f"published_{metric}"].notna().any():
            wide[f"published_{heading}"] = column[f"published_{metric}"]
        groups, clips, rejects = column[SIZES].max()
        sizes.append(f"{heading}: {groups} people, {clips} clips, {rejects} rejects")
    wide[TRAINING] = rows.groupby("row")[TRAINING].first().reindex(labels).fillna(NOT_RUN)
    wide[CAVEATS] = [_caveats(rows[rows["row"] == label]) for label in labels]
    notes = [f"The figures are on crops. The test sets are {'; '.join(sizes)}."]
    if len(headings) > len(sizes):
        notes.append(
            "A dataset's first column has the epoch that was best on validation clips, fakes included. The second has "
            "the last epoch of the same training, and is empty if no recipe of the study keeps that."
        )
    warnings = [*training_warnings(results, rows), *missing]
    return Table(wide.reset_index(), notes, warnings, sections=(), dataset_columns=dict.fromkeys(headings, metric))


def _at_last_epoch(results: Results, rows: pd.DataFrame) -> pd.DataFrame | None:
    """Returns the results of the same trainings at their last epoch, or None if they would only repeat `rows`."""
    last = rows[["dataset"]].assign(run=rows["run"].map(results.last_epoch_run))
    found = last.dropna().reset_index().merge(results.clean).set_index("row")
    return None if found["run"].isin(rows["run"]).all() else with_sources(results, found)


def _headings(rows: pd.DataFrame, transfer: bool) -> pd.Series:
    """Returns each row's column heading: its dataset, with the protocol if several protocols use that dataset."""
    names = rows["trained_on"] + " to " + rows["dataset"] if transfer else rows["dataset"]
    ambiguous = rows.groupby(names)["protocol"].transform("nunique") > 1
    names = names.mask(ambiguous, names + " in " + rows["protocol"])
    return names.mask(names.isin(RESERVED), names + " (dataset)")


def _caveats(rows: pd.DataFrame) -> tuple[Caveat, ...]:
    """Returns one recipe's warnings on all datasets. Each label names its column."""
    return distinct(
        [replace(caveat, label=f"{heading}: {caveat.label}") for caveat in caveats]
        for heading, caveats in zip(rows["heading"], rows[CAVEATS], strict=True)
    )
