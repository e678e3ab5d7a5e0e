"""How much one recipe gains on another under perturbation, with an interval bootstrapped over identity groups."""

import numpy as np
import pandas as pd

from detectors.conditions import ATTACK, HELD_OUT, TRAINED
from reports.metrics import OUTCOMES, outcomes, verdict_metrics

KINDS = {"Han's five": TRAINED, "held out": HELD_OUT, "PGD": (ATTACK,)}
CELL = ["fold", "condition", "seed"]
RESAMPLES = 2000
SHOWN = ("f1", "balanced_accuracy")


def count_verdicts(scores: pd.DataFrame) -> pd.DataFrame:
    """The four outcomes of the perturbed test crops, per model, condition and group."""
    rows = scores[(scores["split"] == "test") & (scores["condition"] != "clean") & scores["score"].notna()]
    keys = ["protocol", "recipe", "dataset", *CELL, "group"]
    counts = outcomes(rows).join(rows[keys]).groupby(keys, as_index=False).sum()
    kinds = {family: kind for kind, families in KINDS.items() for family in families}
    return counts.assign(conditions=[kinds[name.partition("-")[0]] for name in counts["condition"]])


def gain(first: pd.DataFrame, second: pd.DataFrame) -> dict[str, float] | None:
    """Of `second` over `first`, in the mean over the conditions that both have. Both are resampled alike."""
    shared = first[CELL].drop_duplicates().merge(second[CELL].drop_duplicates())
    first, second = first.merge(shared), second.merge(shared)
    groups = pd.Index(sorted({*first["group"], *second["group"]}))
    if groups.empty:
        return None
    drawn = np.random.default_rng(0).multinomial(len(groups), np.full(len(groups), 1 / len(groups)), RESAMPLES)
    weights = np.vstack([np.ones(len(groups)), drawn])
    before, after = (_means(counts, groups, weights) for counts in (first, second))
    found: dict[str, float] = {"groups": len(groups)}
    for name in SHOWN:
        gains = after[name] - before[name]
        resampled = gains[1:][np.isfinite(gains[1:])]
        low, high = np.quantile(resampled, [0.025, 0.975]) if len(groups) > 1 and len(resampled) else (np.nan, np.nan)
        found |= {f"{name}_before": before[name][0], name: after[name][0]}
        found |= {f"{name}_change": gains[0], f"{name}_low": low, f"{name}_high": high}
    return found


def _means(counts: pd.DataFrame, groups: pd.Index, weights: np.ndarray) -> dict[str, np.ndarray]:
    """For each row of group weights, each metric within every fold, condition and seed, then averaged."""
    totals, mass = {name: np.zeros(len(weights)) for name in SHOWN}, np.zeros(len(weights))
    for _, cell in counts.groupby(CELL):
        mine = weights[:, groups.get_indexer(cell["group"])]
        metrics = verdict_metrics(*(mine @ cell[OUTCOMES].to_numpy()).T)
        # A fold counts for as much of it as was drawn, and for nothing if that holds one class.
        share = mine.mean(axis=1) * np.isfinite(metrics["balanced_accuracy"])
        mass += share
        for name in SHOWN:
            totals[name] += share * np.nan_to_num(metrics[name])
    return {name: total / np.where(mass > 0, mass, np.nan) for name, total in totals.items()}
