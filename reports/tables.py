"""The study's tables, each a view of the summarised scores."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from reports.metrics import COUNTS, METRICS

RENDERED = "Rendered footage: these figures check the pipeline, and say nothing about real deepfakes."
AVERAGED = (
    "Each figure is computed within a fold, then averaged over folds and seeds. Compare rows only within a protocol."
)


@dataclass(frozen=True)
class Context:
    """What the tables need to know beyond the scores."""

    targets: Mapping[str, Collection[str]]
    """Each protocol's target datasets."""
    rendered: Collection[str]
    ablations: Mapping[str, Sequence[str]]
    not_run: Mapping[str, str] = field(default_factory=dict)
    """Why, by run."""
    shortcuts: Mapping[str, str] = field(default_factory=dict)
    """The probes that give a dataset's labels away."""


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    rows: pd.DataFrame
    notes: list[str]


def make_tables(summary: pd.DataFrame, context: Context) -> list[Table]:
    summary = summary.assign(
        footage=["rendered" if name in context.rendered else "recorded" for name in summary["dataset"]]
    )
    return [make(summary, context) for make in (benchmark, cross_dataset, perturbation, ablation)]


def benchmark(summary: pd.DataFrame, context: Context) -> Table:
    clean = _clean(summary)
    rows = clean[_seen(clean) | _is_target(clean, context)]
    columns = ["protocol", "dataset", "recipe", "trained_on", *METRICS, *COUNTS, "supervision", "pretraining"]
    notes = [f"Not run: {run}, because {why}." for run, why in context.not_run.items()]
    return _table("benchmark", "Benchmark", rows, columns, context, "No dataset to train on has been added.", notes)


def cross_dataset(summary: pd.DataFrame, context: Context) -> Table:
    clean = _clean(summary)
    columns = ["protocol", "dataset", "recipe", "trained_on", *METRICS, *COUNTS, "supervision", "pretraining"]
    absent = "No run has a dataset that it never saw. Add one with `--role test` or `--role pretrain`."
    notes = ["Thresholds come from the validation split of the training data."]
    return _table("cross_dataset", "Across datasets", clean[~_seen(clean)], columns, context, absent, notes)


def perturbation(summary: pd.DataFrame, context: Context) -> Table:
    perturbed = summary.groupby(["run", "dataset"])["condition"].transform("size") > 1
    rows = _with_change(summary[perturbed], ["run", "dataset"])
    columns = ["protocol", "dataset", "recipe", "condition", *CHANGES, "supervision", "pretraining"]
    notes = ["A condition is a family and its level. Changes are from the clean row."]
    return _table("perturbation", "Under perturbation", rows, columns, context, "No perturbation was scored.", notes)


def ablation(summary: pd.DataFrame, context: Context) -> Table:
    variants = pd.DataFrame(
        [(name, recipe) for name, recipes in context.ablations.items() for recipe in recipes],
        columns=["ablation", "recipe"],
    )
    clean = _clean(summary)
    rows = variants.merge(clean[_seen(clean) | _is_target(clean, context)], on="recipe")
    comparison = ["ablation", "protocol", "dataset"]
    rows = rows[rows.groupby(comparison)["recipe"].transform("size") > 1]
    columns = ["protocol", "dataset", "ablation", "recipe", *CHANGES, "supervision", "pretraining"]
    absent = "No ablation has two of its recipes trained under one protocol."
    notes = ["Changes are from each ablation's first row."]
    return _table("ablation", "Ablations", _with_change(rows, comparison), columns, context, absent, notes)


CHANGES = ["frame_auc", "frame_auc_change", "video_auc", "f1", "f1_change", "balanced_accuracy", "leak"]


def _with_change(rows: pd.DataFrame, within: list[str]) -> pd.DataFrame:
    first = rows.groupby(within)[["frame_auc", "f1"]].transform("first", skipna=False)
    return rows.assign(frame_auc_change=rows["frame_auc"] - first["frame_auc"], f1_change=rows["f1"] - first["f1"])


def _clean(summary: pd.DataFrame) -> pd.DataFrame:
    return summary[summary["condition"] == "clean"]


def _seen(rows: pd.DataFrame) -> pd.Series:
    pairs = zip(rows["dataset"], rows["trained_on"], strict=True)
    return pd.Series([name in line.replace(" > ", "+").split("+") for name, line in pairs], rows.index, bool)


def _is_target(rows: pd.DataFrame, context: Context) -> pd.Series:
    pairs = zip(rows["dataset"], rows["protocol"], strict=True)
    return pd.Series([name in context.targets[protocol] for name, protocol in pairs], rows.index, bool)


def _table(
    name: str, title: str, rows: pd.DataFrame, columns: list[str], context: Context, absent: str, notes: list[str]
) -> Table:
    rows = rows.sort_values(["protocol", "dataset"], kind="stable")[[*columns, "footage"]].reset_index(drop=True)
    datasets = set(rows["dataset"])
    opening = [absent] if rows.empty else [*([RENDERED] if datasets & set(context.rendered) else []), AVERAGED]
    if rows["frame_auc"].isna().any():
        opening.append("A figure is undefined where every test set holds one class only.")
    flagged = [f"Shortcut in {dataset}: {how}." for dataset, how in context.shortcuts.items() if dataset in datasets]
    return Table(name, title, rows, [*opening, *notes, *flagged])
