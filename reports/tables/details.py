"""Builds the tables of details: the datasets, every metric by forgery method, and the costs."""

import pandas as pd

from reports.metrics.definitions import METRICS
from reports.metrics.measuring import CLEAN, FRAME
from reports.metrics.subsets import ALL
from reports.scores.results import Results, with_spread
from reports.tables.base import BY_DATASET, CAVEATS, SIZES, SOURCE, TRAINING, Source, Table, table
from reports.tables.general import NAMES

METHOD_NOTE = (
    "A method's fakes are compared with the real clips of the same people or, where the dataset does not say who is "
    "in them, with all real clips."
)


def datasets(results: Results) -> Table:
    records = []
    for name, facts in results.datasets.items():
        roles = ", ".join(f"{roles[name]} in {protocol}" for protocol, roles in results.roles.items() if name in roles)
        row = {"dataset": name, **facts.counts, "footage": facts.footage, "roles": roles}
        records.append(row | {CAVEATS: results.caveats["", name]})
    if not records:
        return Table(pd.DataFrame(columns=["dataset"]), ["No dataset has been added."])
    return Table(pd.DataFrame(records), ["Rejects are the clips that extraction left out."], sections=())


def metrics(results: Results) -> Table:
    rows = results.summary[results.summary["condition"] == CLEAN]
    rows = rows[~(rows["per_clip"] & (rows["level"] == FRAME))]
    columns = [*NAMES, "level", "method", *with_spread(*METRICS), "reals", *SIZES, *TRAINING]
    secondary = ["eer", "tpr_at_1_fpr", "accuracy", "precision", "recall", "f1"]
    layout = {"sections": [*BY_DATASET, "level"], "secondary": secondary, "best_within": ["method"]}
    return table(results, rows, columns, "Nothing was scored.", [METHOD_NOTE], **layout)


def perturbation_by_method(results: Results) -> Table:
    rows = results.summary[(results.summary["condition"] != CLEAN) & (results.summary["method"] != ALL)]
    columns = [*NAMES, "condition", "method", "level", "auc", "auc_sd", "ap", "balanced_accuracy", "reals"]
    if_empty = "No perturbed dataset has two forgery methods."
    layout = {"sections": [*BY_DATASET, "level"], "best_within": ["condition", "method"]}
    return table(results, rows, [*columns, *SIZES, *TRAINING], if_empty, [METHOD_NOTE], **layout)


def costs(results: Results) -> Table:
    records = []
    for run in (run for run in results.runs if run.costs):
        models = pd.DataFrame(run.costs).astype({"parameters": float, "gflops": float})  # Both are null for ONNX.
        mean, latency = models.select_dtypes("number").mean(), models["latency_ms"].median()
        row = {"protocol": run.protocol, "recipe": run.recipe, "parameters_m": mean["parameters"] / 1e6}
        row |= {name: mean[name] for name in ("size_mb", "gflops", "training_s", "epochs")}
        row |= {"latency_ms": latency, "fps": 1000 / latency, "memory_mb": models["memory_mb"].max()}
        records.append(row | {"hardware": "; ".join(models["hardware"].unique()), SOURCE: Source(run.run)})
    if not records:
        return Table(pd.DataFrame(columns=["recipe"]), ["Nothing was trained."])
    notes = [
        "Latency is for one crop and its window, in plain PyTorch and float32.",
        "Training time leaves out validation. Memory is the peak during training, on the GPU if there was one.",
    ]
    return Table(pd.DataFrame(records), notes, sections=["protocol"], secondary=["epochs", "fps"])
