"""The study's tables, each a view of the summarised scores."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from reports.metrics import COUNTS, METRICS
from reports.robustness import SHOWN, gain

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
    not_run: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Why, by run."""
    notes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By run."""
    shortcuts: Mapping[str, str] = field(default_factory=dict)
    """The probes that give a dataset's labels away."""


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    rows: pd.DataFrame
    notes: list[str]


def make_tables(summary: pd.DataFrame, verdicts: pd.DataFrame, context: Context) -> list[Table]:
    """From the rows of `summarise` and of `count_verdicts`."""
    views = [make(summary, context) for make in (benchmark, cross_dataset, perturbation, ablation)]
    return [*views, robustness(verdicts, context)]


def benchmark(summary: pd.DataFrame, context: Context) -> Table:
    clean = _clean(summary)
    rows = clean[_seen(clean) | _is_target(clean, context)]
    columns = ["protocol", "dataset", "recipe", "trained_on", *METRICS, *COUNTS, "supervision", "pretraining"]
    notes = [f"Not run: {run}, because {why}." for run, reasons in context.not_run.items() for why in reasons]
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


def robustness(verdicts: pd.DataFrame, context: Context) -> Table:
    keys, rows = ["protocol", "dataset", "conditions"], []
    for key, counts in verdicts.groupby(keys):
        for name, (first, *others) in context.ablations.items():
            for recipe in others:
                if found := gain(counts[counts["recipe"] == first], counts[counts["recipe"] == recipe]):
                    rows.append(dict(zip(keys, key, strict=True), ablation=name, recipe=recipe, against=first, **found))
    figures = [f"{metric}{part}" for metric in SHOWN for part in ("_before", "", "_change", "_low", "_high")]
    columns = [*keys, "ablation", "recipe", "against", *figures, "groups"]
    absent = "No ablation has two of its recipes scored under perturbation."
    notes = [
        "Means over the conditions that both recipes have. `low` and `high` bound the change: a 95% interval, "
        "bootstrapped over identity groups, which is too narrow with few groups and leaves out training's own noise."
    ]
    return _table(
        "robustness", "Gains under perturbation", pd.DataFrame(rows, columns=columns), columns, context, absent, notes
    )


CHANGES = ["frame_auc", "frame_auc_change", "video_auc", "f1", "f1_change", "balanced_accuracy", "crops", "leak"]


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
    shown = set(rows["protocol"] + "-" + rows["recipe"]) if len(rows) else set()
    notes = [*notes, *(f"Of {run}: {note}." for run, said in context.notes.items() if run in shown for note in said)]
    rows = rows.sort_values(["protocol", "dataset"], kind="stable")[columns].reset_index(drop=True)
    rows["footage"] = ["rendered" if dataset in context.rendered else "recorded" for dataset in rows["dataset"]]
    datasets = set(rows["dataset"])
    opening = [absent] if rows.empty else [*([RENDERED] if datasets & set(context.rendered) else []), AVERAGED]
    if rows.isna().any(axis=None):
        opening.append("A figure is undefined where its test sets, or for `brier` validation, held one class only.")
    flagged = [f"Shortcut in {dataset}: {how}." for dataset, how in context.shortcuts.items() if dataset in datasets]
    return Table(name, title, rows, [*opening, *notes, *flagged])
