"""SDDA's Tables 5 to 9, with a column per dataset, and our checks of it."""

import pandas as pd

from reports.paper_rows import Rows
from reports.scores.results import Results
from reports.tables.base import (
    BEHIND,
    LINK,
    SPREAD,
    STATED,
    Table,
    annotations,
    labelled_rows,
    links,
    not_run,
    table,
    with_spread,
)
from reports.tables.general import TEST, tested
from reports.tables.published import beside

ABSENT = "The study has trained none of these recipes."


def sdda_auc(results: Results) -> Table:
    return _by_dataset(results, results.sdda.methods, "frame_auc", published=5)


def sdda_ap(results: Results) -> Table:
    return _by_dataset(results, results.sdda.methods, "ap", published=6)


def sdda_ablation_auc(results: Results) -> Table:
    sdda = results.sdda
    return _by_dataset(results, sdda.ablations | {"SDDA": sdda.full}, "frame_auc")


def sdda_ablation_ap(results: Results) -> Table:
    sdda = results.sdda
    return _by_dataset(results, sdda.ablations | {"SDDA": sdda.full}, "ap")


def sdda_transfer(results: Results) -> Table:
    return _by_dataset(results, results.sdda.methods, "frame_auc", seen=False)


def sdda_supervised(results: Results) -> Table:
    return _by_dataset(results, results.sdda.supervised, "frame_auc")


def sdda_diagnostics(results: Results) -> Table:
    rows = results.clean.query("detector == 'sdda' and seen").assign(against=results.sdda.untrained)
    spreads = ["embedding_spread", "descriptors_spread"]
    for name in spreads:
        least = {
            run.run: pd.Series([m["watched"].get(name) for m in run.models], dtype=float).min() for run in results.runs
        }
        rows[name] = rows["run"].map(least)
    columns = ["protocol", "dataset", "recipe", *with_spread("frame_auc"), *TEST, "val_auc", *spreads, *BEHIND, *STATED]
    notes = (
        "The change is from the untrained encoder.",
        "A spread is the deviation over validation reals, as a share of the first. Under 0.01 is a collapse.",
    )
    return table(results, tested(results, rows, ["protocol", "dataset"]), columns, ABSENT, *notes)


def _by_dataset(results: Results, recipes: Rows, metric: str, seen: bool = True, published: int = 0) -> Table:
    rows = beside(labelled_rows(results.clean[results.clean["seen"] == seen], recipes), results, "sdda", published)
    names = rows["dataset"] if seen else rows["trained_on"] + " to " + rows["dataset"]
    ambiguous = rows.groupby(names)["protocol"].transform("nunique") > 1
    rows = rows.assign(column=names.mask(ambiguous, names + " in " + rows["protocol"]), **{LINK: links(rows)})
    unrun = {label for label, recipe in recipes.items() if any(r.recipe == recipe and r.not_run for r in results.runs)}
    labels = [label for label in recipes if label in {*rows["row"], *unrun}] if len(rows) else []
    wide, behind = pd.DataFrame(index=pd.Index(labels, name="detector")), []
    for name, own in rows.set_index("row").groupby("column", sort=False):
        name = f"{name} (dataset)" if name in ("detector", *STATED) else str(name)
        wide[name], wide[f"{LINK}{name}"] = own[metric], own[LINK]
        wide[[f"{name}{part}" for part in SPREAD]] = own[[f"{metric}{part}" for part in SPREAD]]
        if own.get(f"published_{metric}", own[metric][:0]).notna().any():
            wide[f"published_{name}"] = own[f"published_{metric}"]
        groups, clips, rejects = own[BEHIND].max()
        behind.append(f"{name}: {groups} people, {clips} clips, {rejects} rejects")
    wide[STATED] = rows.groupby("row")[STATED].first().reindex(labels).fillna("not run")
    notes = [f"Of crops. Tested on {'; '.join(behind)}.", *not_run(results, list(recipes.values()))]
    absent = ABSENT if seen else "No one-class run has a dataset that it never saw."
    return Table(wide.reset_index(), annotations(results, rows, wide, absent, notes))
