"""Computes one run's metrics from its test scores: for each seed and fold first, then averaged.

The scores of different models are never pooled.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from detectors.engine.thresholds import is_constant
from reports.metrics.definitions import METRICS, OUTCOMES, always_fake_f1, ranking_metrics, roc, verdict_metrics
from reports.metrics.statistics import Estimate, bootstrap_weights
from reports.metrics.subsets import ALL, Subset, subsets_of

CLEAN = "clean"
FRAME, VIDEO = "frame", "video"
TEXTS = ["dataset", "condition", "clip_id", "group", "method"]
COLUMNS = [*TEXTS, "frame_index", "seed", "fold", "leaks", "label", "score", "threshold", "probability"]
COUNTS = ["seeds", "folds", "groups", "clips", "crops", "unscored"]
FIGURES = [f"{metric}{part}" for metric in METRICS for part in ("", "_sd", "_low", "_high")]
FIGURES += ["always_fake_f1", "brier", *OUTCOMES, "leak"]
STATUS = ["unscored_clips", "models", "constant_models", "per_clip", "has_threshold"]
SUMMARY = ["dataset", "condition", "level", "method", "reals", *FIGURES, *COUNTS, *STATUS]
BINS = 256
"""The resamples put the ranked scores in this many bins. The metrics themselves are exact."""
ROC_GRID = np.linspace(0, 1, 201)
MAX_HISTOGRAM_CROPS = 20_000


@dataclass
class Measured:
    rows: list[dict[str, Any]] = field(default_factory=list)
    """One row per dataset, condition, level and method, with the columns of `SUMMARY`."""
    estimates: dict[tuple[str, str, str], Estimate] = field(default_factory=dict)
    """The estimates over all methods, by dataset, condition and level."""
    curves: dict[tuple[str, str], np.ndarray] = field(default_factory=dict)
    """The mean true-positive rate on `ROC_GRID` in the clean condition, by dataset and level."""
    first_scores: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The `label` and `score` of a sample of the first model's clean crops, by dataset."""


@dataclass(frozen=True)
class _ModelMetrics:
    """One model's metrics on one test set."""

    seed: int
    fold: int
    values: np.ndarray
    outcomes: np.ndarray
    always_fake_f1: float
    resampled: np.ndarray | None
    weight: np.ndarray
    """The mean weight that each resample gives to this model's test people."""
    curve: np.ndarray


def clip_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Returns one row per model, condition and clip. A clip's score and threshold are the means of its crops'."""
    keys = ["dataset", "condition", "seed", "fold", "clip_id"]
    firsts = {name: (name, "first") for name in ("group", "method", "label")}
    counted = scores.assign(threshold=scores["threshold"].mask(scores["score"].isna()))
    means = {"score": ("score", "mean"), "threshold": ("threshold", "mean"), "crops": ("score", "count")}
    return counted.groupby(keys, observed=True, sort=False).agg(**firsts, **means).reset_index()


def measure(scores: pd.DataFrame, clips: pd.DataFrame) -> Measured:
    """Measures a run. `scores` has its test rows, with `COLUMNS` and categorical `TEXTS`; `clips` is `clip_scores`."""
    measured = Measured()
    if scores.empty:
        return measured
    bootstrap = bootstrap_weights(list(scores["group"].cat.categories))
    clip_rows = clips.groupby(["dataset", "condition"], observed=True).indices
    constant = _constant_models(scores[scores["condition"] == CLEAN])
    for key, indices in scores.groupby(["dataset", "condition"], observed=True, sort=False).indices.items():
        (dataset, condition), crops, videos = key, scores.take(indices), clips.take(clip_rows[key])
        subsets, flags = subsets_of(videos), constant.get(dataset, [])
        counts = [_counts(crops[subset.mask(crops)]) for subset in subsets]
        shared = {"dataset": dataset, "condition": condition, "models": len(flags), "constant_models": sum(flags)}
        for level, rows in (
            (FRAME, crops.dropna(subset=["frame_index", "score"])),
            (VIDEO, videos.dropna(subset="score")),
        ):
            # Constant scores are no result. Where only some models give them, they count as chance in the mean.
            by_subset = {} if flags and all(flags) else _by_model(rows, subsets, condition == CLEAN, *bootstrap)
            for subset, (facts, groups) in zip(subsets, counts, strict=True):
                row = shared | facts | {"level": level, "method": subset.name, "reals": subset.reals, "folds": 0}
                measured.rows.append(row)
                if not (models := by_subset.get(subset.name)):
                    continue
                figures, estimate = _averaged(models, groups)
                row |= figures
                if estimate and subset.name == ALL:
                    measured.estimates[dataset, condition, level] = estimate
                if (subset.name, condition) == (ALL, CLEAN):
                    measured.curves[dataset, level] = np.mean([model.curve for model in models], 0)
                if (subset.name, condition, level) == (ALL, CLEAN, FRAME):
                    row |= {"brier": _brier(rows)} | _confusion(models, len(rows) / facts["crops"])
                    measured.first_scores[dataset] = _sample(rows, models[0])
    return measured


def _constant_models(clean: pd.DataFrame) -> dict[str, list[bool]]:
    """Returns, for each dataset, whether each model gave the same score to all its test crops."""
    found = defaultdict(list)
    for (dataset, _, _), rows in (
        clean[["dataset", "seed", "fold", "label", "score"]]
        .dropna()
        .groupby(["dataset", "seed", "fold"], observed=True)
    ):
        if rows["label"].nunique() == 2:
            found[str(dataset)].append(is_constant(rows["score"].to_numpy()))
    return found


def _by_model(
    rows: pd.DataFrame, subsets: Sequence[Subset], resample_methods: bool, weights: np.ndarray, units: np.ndarray
) -> dict[str, list[_ModelMetrics]]:
    """Returns the metrics of each model on each subset. A model whose subset lacks a class is left out."""
    columns = [rows["score"].to_numpy(float), rows["threshold"].to_numpy(float), rows["label"].to_numpy(int)]
    columns.append(units[rows["group"].cat.codes])
    masks = {subset.name: subset.mask(rows) for subset in subsets}
    # If any model lacks a threshold, a mean over the others would hide it.
    verdict_factor = np.nan if rows["threshold"].isna().any() else 1
    found = defaultdict(list)
    for (seed, fold), indices in rows.groupby(["seed", "fold"]).indices.items():
        score, threshold, label, unit = (column[indices] for column in columns)
        distinct, rank = np.unique(-score, return_inverse=True)
        present, unit = np.unique(unit, return_inverse=True)
        outcome, bins, own_weights = 2 * label + (score >= threshold), min(BINS, len(distinct)), weights[present].T
        label_and_bin = label * bins + rank * bins // len(distinct)
        for name, mask in masks.items():
            kept = mask[indices]
            reals, fakes = _crosstab(label[kept], rank[kept], 2, len(distinct))
            if not (reals.any() and fakes.any()):
                continue
            outcomes, resampled = np.bincount(outcome[kept], minlength=4) * verdict_factor, None
            if name == ALL or resample_methods:
                binned = _crosstab(unit[kept], label_and_bin[kept], len(present), 2 * bins).astype(np.float32)
                ranking = ranking_metrics(*np.split(own_weights @ binned, 2, 1))
                verdicts = verdict_metrics(own_weights @ _crosstab(unit[kept], outcome[kept], len(present), 4))
                resampled = np.hstack([ranking, verdicts * verdict_factor]).astype(np.float32)
            values = np.concatenate([ranking_metrics(reals, fakes), verdict_metrics(outcomes)])
            fpr, tpr = roc(reals, fakes)
            curve = np.interp(ROC_GRID, np.append(0, fpr), np.append(0, tpr))
            baseline, weight = always_fake_f1(reals.sum(), fakes.sum()), own_weights[:, np.unique(unit[kept])].mean(1)
            found[name].append(_ModelMetrics(seed, fold, values, outcomes, baseline, resampled, weight, curve))
    return found


def _crosstab(rows: np.ndarray, columns: np.ndarray, height: int, width: int) -> np.ndarray:
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)


def _averaged(models: Sequence[_ModelMetrics], groups: int) -> tuple[dict[str, Any], Estimate | None]:
    """Returns the columns of a summary row, averaged over folds and then seeds, and the estimate behind them."""
    seeds = sorted({model.seed for model in models})
    by_seed = np.stack([_nanmean([model.values for model in models if model.seed == seed]) for seed in seeds])
    figures, estimate = {"": _nanmean(by_seed)}, None
    if len(seeds) > 1:
        figures["_sd"] = by_seed.std(0, ddof=1)
    if resampled := [model.resampled for model in models if model.resampled is not None]:
        fold_weights = np.stack([model.weight for model in models])[..., None]
        estimate = Estimate(by_seed, _nanmean(resampled, fold_weights), groups)
        figures["_low"], figures["_high"] = estimate.bounds()
    row = {f"{metric}{part}": values[n] for part, values in figures.items() for n, metric in enumerate(METRICS)}
    row["always_fake_f1"] = np.mean([model.always_fake_f1 for model in models])
    return row | {"folds": len({model.fold for model in models})}, estimate


def _nanmean(values: Any, weights: Any = 1) -> np.ndarray:
    """Returns the weighted mean over the first axis, ignoring NaN."""
    values = np.asarray(values)
    with np.errstate(invalid="ignore"):
        return (np.nan_to_num(values) * weights).sum(0) / (np.isfinite(values) * weights).sum(0)


def _counts(rows: pd.DataFrame) -> tuple[dict[str, Any], int]:
    """Returns the counts of a summary row, and the number of groups in the class that has fewer."""
    clip, group = (rows[name].cat.codes.to_numpy(np.int64) for name in ("clip_id", "group"))
    crop = clip << 32 | rows["frame_index"].fillna(0).to_numpy(np.int64)
    scored, fake = rows["score"].notna().to_numpy(), rows["label"].to_numpy(bool)

    def distinct(values: np.ndarray) -> int:
        return len(pd.unique(values))

    facts: dict[str, Any] = {"seeds": rows["seed"].nunique(), "groups": distinct(group[scored])}
    facts |= {"clips": distinct(clip[scored]), "crops": distinct(crop[scored])}
    facts |= {"unscored": distinct(crop) - facts["crops"], "unscored_clips": distinct(clip) - facts["clips"]}
    facts["per_clip"] = bool(rows["frame_index"].isna().all())
    facts["has_threshold"] = bool(rows["threshold"][scored].notna().all())
    leaks = rows["leaks"].astype("boolean")
    leaking = distinct(clip[leaks.fillna(False).to_numpy(bool)])
    facts["leak"] = np.nan if not leaking and leaks.isna().any() else leaking / distinct(clip)
    return facts, min(distinct(group[scored & side]) for side in (fake, ~fake))


def _confusion(models: Sequence[_ModelMetrics], models_per_crop: float) -> dict[str, float]:
    """Returns the counts of `OUTCOMES`. A crop counts once, however many seeds and folds scored it."""
    return dict(zip(OUTCOMES, np.sum([model.outcomes for model in models], 0) / models_per_crop, strict=True))


def _brier(rows: pd.DataFrame) -> float:
    """Returns the Brier score, with both classes weighted equally."""
    errors = ((rows["probability"] - rows["label"]) ** 2).groupby([rows["seed"], rows["fold"], rows["label"]]).mean()
    return errors.unstack().mean(axis=1, skipna=False).groupby("seed").mean().mean()


def _sample(rows: pd.DataFrame, model: _ModelMetrics) -> pd.DataFrame:
    own = rows.loc[(rows["seed"] == model.seed) & (rows["fold"] == model.fold), ["label", "score"]]
    return own.iloc[:: 1 + len(own) // MAX_HISTOGRAM_CROPS]
