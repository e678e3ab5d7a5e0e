"""Builds the main tables, which any study has."""

from itertools import product

import pandas as pd

from detectors.data.conditions import ATTACK, HELD_OUT, TRAINED
from reports.metrics.measuring import CLEAN, COUNTS
from reports.metrics.subsets import ALL
from reports.scores.results import Results, with_spread
from reports.tables.base import BY_DATASET, SIZES, TRAINING, Table, not_run, table
from reports.tables.pairs import TEST, find_pair, seed_note, with_tests

NAMES = [*BY_DATASET, "recipe"]
HEADLINE = with_spread("video_balanced_accuracy", "video_fpr", "video_auc")
OTHER_METRICS = ["ap", "accuracy", "balanced_accuracy", "f1", "always_fake_f1", "brier", "val_auc"]
BENCHMARK = [*NAMES, *HEADLINE, *with_spread("frame_auc"), *OTHER_METRICS, *COUNTS, "leak", "rejects"]
BENCHMARK += ["trained_on", *TRAINING]
PERTURBATION_KINDS = {"used in augmentation": TRAINED, "held out": HELD_OUT, "attack": (ATTACK,)}
PROBE = "shortcut probe"
"""The `supervision` of a probe's row."""
PROBE_NOTE = "A probe sees no face, so a detector must beat it. It is cross-validated on all the dataset's clips."
NO_DATASET = "No dataset to train on has been added."


def benchmark(results: Results) -> Table:
    rows = results.clean.query("in_domain")
    notes = [PROBE_NOTE, *seed_note(rows)]
    rows = with_probes(results, rows)
    return table(results, rows, BENCHMARK, NO_DATASET, notes, not_run(results), secondary=OTHER_METRICS)


def cross_dataset(results: Results) -> Table:
    if_empty = "No run was tested on a dataset that it was not trained on. Add one with `--role test`."
    notes = ["Thresholds come from the validation split of the training data."]
    return table(results, results.clean.query("unseen"), BENCHMARK, if_empty, notes, secondary=OTHER_METRICS)


def perturbation(results: Results) -> Table:
    keys = ["run", "dataset"]
    rows = results.overall[results.overall.groupby(keys)["condition"].transform("size") > 1]
    rows = rows.merge(results.clean[[*keys, "frame_auc", "f1"]], on=keys, suffixes=("", "_clean"))
    rows["frame_auc_change"], rows["f1_change"] = (
        rows["frame_auc"] - rows["frame_auc_clean"],
        rows["f1"] - rows["f1_clean"],
    )
    secondary = ["video_fpr", "frame_auc", "frame_auc_change", "f1", "f1_change", "balanced_accuracy"]
    columns = [
        *NAMES,
        "condition",
        *HEADLINE,
        *with_spread("frame_auc"),
        *secondary,
        *SIZES,
        "crops",
        "leak",
        *TRAINING,
    ]
    if_empty = "No perturbation was scored. List some under `conditions` in `params.yaml`."
    notes = ["A condition is a family of perturbations and its level. Thresholds are those fitted on clean clips."]
    return table(results, rows, columns, if_empty, notes, secondary=secondary, pivot="condition")


def ablation(results: Results) -> Table:
    members = [(name, recipe) for name, recipes in results.ablations.items() for recipe in recipes]
    rows = pd.DataFrame(members, columns=["ablation", "recipe"], dtype=str).merge(results.clean.query("in_domain"))
    family = [*BY_DATASET, "ablation"]
    rows = rows[rows.groupby(family)["recipe"].transform("size") > 1]
    rows = with_tests(results, rows.assign(against=rows.groupby(family)["recipe"].transform("first")), family)
    secondary = ["video_fpr", "f1", "balanced_accuracy"]
    columns = [*family, "recipe", *HEADLINE, *with_spread("frame_auc"), *TEST, "tested_on", *secondary, *SIZES]
    if_empty = "No ablation has two recipes with scores. List some under `ablations` in `params.yaml`."
    note = (
        "The change is in frame AUC from the ablation's first row, or in video AUC if either has one score a clip. "
        "Holm's correction is applied within each ablation."
    )
    notes = [note, *seed_note(rows)]
    return table(results, rows, [*columns, "leak", *TRAINING], if_empty, notes, sections=family, secondary=secondary)


def robustness(results: Results) -> Table:
    metrics, records = ("f1", "balanced_accuracy"), []
    test_sets = results.clean[list(BY_DATASET)].drop_duplicates().to_numpy()
    for (protocol, dataset), (name, (first, *others)) in product(test_sets, results.ablations.items()):
        for recipe, (kind, families) in product(others, PERTURBATION_KINDS.items()):
            if not (pair := find_pair(results, protocol, dataset, [recipe, first], families)):
                continue
            scored = ", ".join(dict.fromkeys(condition.partition("-")[0] for condition in pair.conditions))
            row = {"protocol": protocol, "dataset": dataset, "ablation": name, "recipe": recipe, "against": first}
            row |= {"kind": kind, "conditions": scored, "groups": pair.new.groups}
            row |= {"run": f"{protocol}-{recipe}", "condition": " ".join(pair.conditions)}
            for metric in metrics:
                row[metric] = pair.new.value(metric)
                row |= {f"{metric}_{key}": value for key, value in pair.test(metric).items()}
            records.append(row)
    figures = [f"{metric}{part}" for metric in metrics for part in ("", "_change", "_change_low", "_change_high")]
    sections = [*BY_DATASET, "ablation", "against"]
    columns = [*sections, "recipe", "conditions", *figures, "kind", "groups"]
    rows = pd.DataFrame(records, columns=[*columns, "run", "condition"])
    if_empty = "No ablation has two recipes that were scored under perturbation."
    notes = ["Each figure is on crops, and is the mean over the conditions that both recipes have."]
    return table(results, rows, columns, if_empty, notes, sections=sections, secondary=["kind"], best_within=None)


def with_probes(results: Results, rows: pd.DataFrame, best_only: bool = False) -> pd.DataFrame:
    """Appends a row for each shortcut probe of the rows' datasets, or for the one with the highest AUC."""
    records = []
    for protocol, dataset in rows[list(BY_DATASET)].drop_duplicates().to_numpy():
        probes = results.datasets[dataset].probes.dropna(subset="auc")
        probes = probes[probes["method"] == ALL]
        for probe in (probes.nlargest(1, "auc") if best_only else probes).itertuples():
            row = {"protocol": protocol, "dataset": dataset, "recipe": f"probe: {probe.probe}", "condition": CLEAN}
            records.append(row | {"supervision": PROBE, "video_auc": probe.auc, "clips": probe.n_clips})
    if not records:
        return rows
    return pd.concat([rows, pd.DataFrame(records)]).astype(dict.fromkeys([*COUNTS, "rejects"], "Int64"))
