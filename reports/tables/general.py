"""The tables that any study has."""

import numpy as np
import pandas as pd

from detectors.data.conditions import ATTACK, HELD_OUT, TRAINED
from reports.metrics.definitions import METRICS
from reports.metrics.measuring import ALL, CLEAN, COUNTS
from reports.metrics.statistics import Estimate, compare, holm
from reports.scores.results import Results
from reports.tables.base import BEHIND, LINK, RENDERED, STATED, Table, not_run, table, with_spread

NAMING = ["protocol", "dataset", "recipe"]
AUCS = with_spread("frame_auc", "video_auc")
OVERVIEW = [*NAMING, *AUCS, "ap", "accuracy", "balanced_accuracy", "f1", "brier", "val_auc", *COUNTS, "rejects"]
KINDS = {"Han's five": TRAINED, "held out": HELD_OUT, "PGD": (ATTACK,)}
TEST = ["change", "change_low", "change_high", "p", "p_holm"]
PROBE = "shortcut probe"


def benchmark(results: Results) -> Table:
    rows = results.clean[results.clean["in_domain"]]
    probes = [
        {"protocol": protocol, "dataset": name, "recipe": f"probe: {probe.probe}", "supervision": PROBE}
        | {"video_auc": probe.auc, "clips": probe.n_clips}
        for protocol, name in rows[["protocol", "dataset"]].drop_duplicates().itertuples(index=False)
        for probe in results.datasets[name].probes.dropna(subset="auc").itertuples()
        if probe.method == ALL
    ]
    if probes:
        rows = pd.concat([rows, pd.DataFrame(probes)]).astype(dict.fromkeys([*COUNTS[:-1], "rejects"], "Int64"))
    notes = "A probe sees no face, and is tried on all the dataset's clips in folds of its own.", *not_run(results)
    return table(results, rows, [*OVERVIEW, "trained_on", *STATED], "No dataset to train on has been added.", *notes)


def cross_dataset(results: Results) -> Table:
    absent = "No run has a dataset that it never saw. Add one with `--role test` or `--role pretrain`."
    note = "Thresholds come from the validation split of the training data."
    return table(results, results.clean[~results.clean["seen"]], [*OVERVIEW, "trained_on", *STATED], absent, note)


def perturbation(results: Results) -> Table:
    rows = results.cells[results.cells.groupby(["run", "dataset"])["condition"].transform("size") > 1]
    rows = rows.merge(results.clean[["run", "dataset", "frame_auc", "f1"]], on=["run", "dataset"], suffixes=("", "_0"))
    rows = rows.assign(frame_auc_change=rows["frame_auc"] - rows["frame_auc_0"], f1_change=rows["f1"] - rows["f1_0"])
    figures = [*AUCS, "frame_auc_change", "f1", "f1_change", "balanced_accuracy", *BEHIND, "crops", "leak"]
    note = "A condition is a family and its level. Changes are from the clean row."
    return table(results, rows, [*NAMING, "condition", *figures, *STATED], "No perturbation was scored.", note)


def ablation(results: Results) -> Table:
    pairs = [(name, recipe) for name, recipes in results.ablations.items() for recipe in recipes]
    rows = pd.DataFrame(pairs, columns=["ablation", "recipe"], dtype=str).merge(results.clean.query("in_domain"))
    within = ["ablation", "protocol", "dataset"]
    rows = rows[rows.groupby(within)["recipe"].transform("size") > 1]
    rows = tested(results, rows.assign(against=rows.groupby(within)["recipe"].transform("first")), within)
    columns = ["protocol", "dataset", "ablation", "recipe", *AUCS, *TEST, "f1", "balanced_accuracy", *BEHIND, "leak"]
    note = "The change is in frame AUC, from each ablation's first row. Holm's correction is within the ablation."
    return table(
        results, rows, [*columns, *STATED], "No ablation has two of its recipes trained under one protocol.", note
    )


def robustness(results: Results) -> Table:
    found = []
    for protocol, dataset in results.clean[["protocol", "dataset"]].drop_duplicates().itertuples(index=False):
        for name, (first, *others) in results.ablations.items():
            for recipe, kind in ((recipe, kind) for recipe in others for kind in KINDS):
                if both := under(results, protocol, dataset, KINDS[kind], recipe, first):
                    row = {"protocol": protocol, "dataset": dataset, "conditions": kind, "ablation": name}
                    row |= {"recipe": recipe, "against": first, "run": f"{protocol}-{recipe}", "groups": both[0].groups}
                    for metric in ("f1", "balanced_accuracy"):
                        row |= {metric: both[0].value(metric)}
                        row |= {f"{metric}_{key}": value for key, value in compare(*both, metric).items()}
                    found.append(row | {"condition": ""})
    figures = [
        f"{metric}{part}" for metric in ("f1", "balanced_accuracy") for part in ("", *(f"_{t}" for t in TEST[:3]))
    ]
    columns = ["protocol", "dataset", "conditions", "ablation", "recipe", "against", *figures, "groups"]
    rows = pd.DataFrame(found, columns=[*columns, "run", "condition"])
    absent = "No ablation has two of its recipes scored under perturbation."
    return table(results, rows, columns, absent, "Means over the conditions that both recipes have.")


def datasets(results: Results) -> Table:
    rows = [
        {"dataset": name, **facts.counts, "footage": "rendered" if facts.rendered else "recorded"}
        | {"roles": ", ".join(f"{r[name]} in {protocol}" for protocol, r in results.roles.items() if name in r)}
        for name, facts in results.datasets.items()
    ]
    notes = ["`rejects` counts the clips that were left out." if rows else "No dataset has been added."]
    rendered = any(facts.rendered for facts in results.datasets.values())
    return Table(pd.DataFrame(rows, columns=list(rows[0]) if rows else ["dataset"]), [RENDERED] * rendered + notes)


def metrics(results: Results) -> Table:
    rows = results.summary[results.summary["condition"] == CLEAN]
    columns = [*NAMING, "level", "method", *with_spread(*METRICS), *BEHIND, *STATED]
    note = "A method's row sets its fakes against all the real clips."
    return table(results, rows, columns, "Nothing was scored.", note)


def perturbation_by_method(results: Results) -> Table:
    rows = results.summary[(results.summary["condition"] != CLEAN) & (results.summary["method"] != ALL)]
    columns = [*NAMING, "condition", "method", "level", "auc", "auc_sd", "ap", "balanced_accuracy", *BEHIND, *STATED]
    return table(results, rows, columns, "No perturbed dataset has two forgery methods.")


def costs(results: Results) -> Table:
    rows = []
    for run in (run for run in results.runs if run.costs):
        each = pd.DataFrame(run.costs)
        size, latency = each[["parameters", "size_mb", "gflops"]].mean(), each["latency_ms"].median()
        row = {"protocol": run.protocol, "recipe": run.recipe, "parameters_m": size["parameters"] / 1e6}
        row |= {"size_mb": size["size_mb"], "gflops": size["gflops"], "training_s": each["training_s"].mean()}
        row |= {"epochs": each["epochs"].mean(), "latency_ms": latency, "fps": 1000 / latency}
        row |= {"memory_mb": each["memory_mb"].max(), "hardware": "; ".join(each["hardware"].unique())}
        rows.append(row | {LINK: (run.run, "", "")})
    notes = [
        "Measured after training each model. Latency is of one crop and its window, in plain PyTorch and float32.",
        "`training_s` leaves out validation. `memory_mb` is the training process's peak, on the GPU if it had one.",
    ]
    return Table(pd.DataFrame(rows, columns=list(rows[0]) if rows else ["recipe"]), notes if rows else ["Nothing ran."])


def tested(results: Results, rows: pd.DataFrame, within: list[str], metric: str = "auc") -> pd.DataFrame:
    """Adds `TEST`: each row's `recipe` against its `against`. Rows that agree in `within` are one family of tests."""
    found = []
    for protocol, dataset, condition, *pair in rows[
        ["protocol", "dataset", "condition", "recipe", "against"]
    ].to_numpy():
        new, old = (results.estimate(protocol, recipe, dataset, condition) for recipe in pair)
        found.append(
            compare(new, old, metric) if new and old and new is not old else {"change": 0.0 if new else np.nan}
        )
    rows = rows.reset_index(drop=True).join(pd.DataFrame(found, columns=TEST[:-1], dtype=float))
    return rows.assign(p_holm=rows.groupby(within)["p"].transform(holm))


def under(
    results: Results, protocol: str, dataset: str, families: tuple[str, ...], *recipes: str
) -> tuple[Estimate, Estimate] | None:
    """Two recipes' means over the conditions of these families that both have."""
    runs = [results.by_name.get(f"{protocol}-{recipe}") for recipe in recipes]
    first, second = (run.measured.estimates if run else {} for run in runs)
    keys = [
        k for k in first if k in second and (k[0], k[2]) == (dataset, "frame") and k[1].partition("-")[0] in families
    ]
    return (Estimate.mean([first[k] for k in keys]), Estimate.mean([second[k] for k in keys])) if keys else None
