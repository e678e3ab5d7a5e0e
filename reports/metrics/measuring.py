"""From one run's test scores to its metrics: within each seed and fold, then averaged. Models are never pooled."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from reports.metrics.definitions import METRICS, OUTCOMES, ranking_metrics, roc, verdict_metrics
from reports.metrics.statistics import Estimate, group_weights

ALL, CLEAN = "all", "clean"
LEVELS = ("frame", "video")
TEXTS = ["dataset", "condition", "clip_id", "group", "method"]
COLUMNS = [*TEXTS, "frame_index", "seed", "fold", "leaks", "label", "score", "threshold", "probability"]
COUNTS = ["seeds", "folds", "groups", "clips", "crops", "unscored", "leak"]
FIGURES = [f"{metric}{part}" for metric in METRICS for part in ("", "_sd", "_low", "_high")]
SUMMARY = ["dataset", "condition", "level", "method", *FIGURES, "brier", *OUTCOMES, *COUNTS]
BINS = 256
"""Of the ranked scores, in the resamples only."""
ROC_GRID = np.linspace(0, 1, 201)


@dataclass
class Measured:
    rows: list[dict[str, Any]] = field(default_factory=list)
    """With the columns of `SUMMARY`."""
    estimates: dict[tuple[str, str, str], Estimate] = field(default_factory=dict)
    """By dataset, condition and level, over all methods."""
    curves: dict[str, np.ndarray] = field(default_factory=dict)
    """By dataset: the clean crops' true positive rate on `ROC_GRID`, averaged over models."""
    first_scores: dict[str, pd.DataFrame] = field(default_factory=dict)
    """By dataset: the `label` and `score` of a sample of the first model's clean crops."""


@dataclass(frozen=True)
class _Part:
    """One model's metrics on one test set."""

    seed: int
    fold: int
    values: np.ndarray
    outcomes: np.ndarray
    resampled: np.ndarray | None
    share: np.ndarray
    """How much of the test set each resample drew."""
    curve: np.ndarray


def clip_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """One row per model, condition and clip. A video's score and threshold are the means of its crops'."""
    keys = ["dataset", "condition", "seed", "fold", "clip_id"]
    firsts = {name: (name, "first") for name in ("group", "method", "label")}
    counted = scores.assign(threshold=scores["threshold"].mask(scores["score"].isna()))
    means = {"score": ("score", "mean"), "threshold": ("threshold", "mean"), "crops": ("score", "count")}
    return counted.groupby(keys, observed=True, sort=False).agg(**firsts, **means).reset_index()


def measure(scores: pd.DataFrame, clips: pd.DataFrame) -> Measured:
    """From a run's test rows, with `COLUMNS` and categorical `TEXTS`, and their `clip_scores`."""
    measured, videos = Measured(), clips.groupby(["dataset", "condition"], observed=True).indices
    weights, bundles = group_weights(scores["group"].cat.categories) if len(scores) else (np.zeros(0),) * 2
    for key, places in scores.groupby(["dataset", "condition"], observed=True, sort=False).indices.items():
        cell, (dataset, condition) = scores.take(places), key
        methods = sorted(cell["method"].dropna().unique())
        subsets = {ALL: cell} | {
            m: cell[(cell["label"] == 0) | (cell["method"] == m)] for m in methods if len(methods) > 1
        }
        counts = {method: _counts(rows) for method, rows in subsets.items()}
        for level, rows in zip(LEVELS, (cell.dropna(subset="frame_index"), clips.take(videos[key])), strict=True):
            parts = defaultdict(list)
            for method, part in _parts(
                rows.dropna(subset="score"), list(subsets), condition == CLEAN, weights, bundles
            ):
                parts[method].append(part)
            for method, (facts, groups) in counts.items():
                row, estimate = _averaged(parts[method], groups)
                brier = _brier(cell) if (level, method) == ("frame", ALL) and estimate else np.nan
                measured.rows.append(dict(zip(SUMMARY, (*key, level, method), strict=False), brier=brier) | facts | row)
                if estimate and method == ALL:
                    measured.estimates[dataset, condition, level] = estimate
            if (condition, level) == (CLEAN, "frame") and parts[ALL]:
                first = rows[(rows["seed"] == parts[ALL][0].seed) & (rows["fold"] == parts[ALL][0].fold)]
                measured.curves[dataset] = np.mean([part.curve for part in parts[ALL]], 0)
                measured.first_scores[dataset] = first[["label", "score"]].dropna().iloc[:: 1 + len(first) // 20_000]
    return measured


def _parts(
    rows: pd.DataFrame, methods: list[str], resample_each: bool, weights: np.ndarray, bundles: np.ndarray
) -> Iterator[tuple[str, _Part]]:
    """For each method and each model whose test set holds both classes."""
    columns = [rows[name].to_numpy(float) for name in ("score", "threshold")]
    columns += [rows["label"].to_numpy(int), bundles[rows["group"].cat.codes], rows["method"].cat.codes.to_numpy()]
    codes = rows["method"].cat.categories.get_indexer(methods)
    for (seed, fold), places in rows.groupby(["seed", "fold"]).indices.items():
        score, threshold, label, bundle, made_by = (column[places] for column in columns)
        values, rank = np.unique(-score, return_inverse=True)
        drawn, bundle = np.unique(bundle, return_inverse=True)
        outcome, bins, mine = 2 * label + (score >= threshold), min(BINS, len(values)), weights[drawn].T
        decided = np.nan if np.isnan(threshold).any() else 1
        for method, code in zip(methods, codes, strict=True):
            kept = np.s_[:] if method == ALL else (label == 0) | (made_by == code)
            reals, fakes = counts = _tally(label[kept], rank[kept], 2, len(values))
            if not counts.any(1).all():
                continue
            outcomes, resampled = np.bincount(outcome[kept], minlength=4) * decided, None
            if method == ALL or resample_each:
                coarse = _tally(bundle[kept], (label * bins + rank * bins // len(values))[kept], len(drawn), 2 * bins)
                ranking = ranking_metrics(*np.split(mine @ coarse.astype(np.float32), 2, 1))
                verdicts = verdict_metrics(mine @ _tally(bundle[kept], outcome[kept], len(drawn), 4) * decided)
                resampled = np.hstack([ranking, verdicts]).astype(np.float32)
            exact = np.concatenate([ranking_metrics(reals, fakes), verdict_metrics(outcomes)])
            fpr, tpr = roc(reals, fakes)
            curve = np.interp(ROC_GRID, np.append(0, fpr), np.append(0, tpr))
            yield method, _Part(seed, fold, exact, outcomes, resampled, mine.mean(1), curve)


def _tally(rows: np.ndarray, columns: np.ndarray, height: int, width: int) -> np.ndarray:
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)


def _averaged(parts: list[_Part], groups: int) -> tuple[dict[str, Any], Estimate | None]:
    if not parts:
        return {"folds": 0}, None
    seeds = sorted({part.seed for part in parts})
    by_seed = np.stack([_mean([part.values for part in parts if part.seed == seed]) for seed in seeds])
    figures = {"": _mean(by_seed), "_sd": by_seed.std(0, ddof=1) if len(seeds) > 1 else np.full(len(METRICS), np.nan)}
    estimate = None
    if resampled := [part.resampled for part in parts if part.resampled is not None]:
        # A fold counts for as much of it as was drawn.
        estimate = Estimate(by_seed, _mean(resampled, np.stack([part.share for part in parts])[..., None]), groups)
        figures["_low"], figures["_high"] = estimate.bounds()
    row = {f"{metric}{part}": values[n] for part, values in figures.items() for n, metric in enumerate(METRICS)}
    outcomes = np.sum([part.outcomes for part in parts], 0) / len(seeds)
    return row | dict(zip(OUTCOMES, outcomes, strict=True), folds=len({part.fold for part in parts})), estimate


def _mean(values: Any, weights: Any = 1) -> np.ndarray:
    """Over the first axis, of the values that are defined."""
    values = np.asarray(values)
    with np.errstate(invalid="ignore"):
        return (np.nan_to_num(values) * weights).sum(0) / (np.isfinite(values) * weights).sum(0)


def _counts(rows: pd.DataFrame) -> tuple[dict[str, Any], int]:
    """What lies behind a row, and how many groups the class with fewer has."""
    clip, group = (rows[name].cat.codes.to_numpy(np.int64) for name in ("clip_id", "group"))
    crop = clip << 32 | rows["frame_index"].fillna(0).to_numpy(np.int64)
    scored, fake = rows["score"].notna().to_numpy(), rows["label"].to_numpy(bool)

    def distinct(values: np.ndarray) -> int:
        return len(pd.unique(values))

    facts = {"seeds": rows["seed"].nunique(), "groups": distinct(group[scored]), "clips": distinct(clip[scored])}
    facts |= {"crops": distinct(crop[scored]), "unscored": distinct(crop) - distinct(crop[scored])}
    facts["leak"] = distinct(clip[rows["leaks"].to_numpy(bool)]) / distinct(clip)
    return facts, min(distinct(group[scored & side]) for side in (fake, ~fake))


def _brier(rows: pd.DataFrame) -> float:
    """Both classes weigh the same."""
    errors = ((rows["probability"] - rows["label"]) ** 2).groupby([rows["seed"], rows["fold"], rows["label"]]).mean()
    return errors.unstack().mean(axis=1, skipna=False).groupby("seed").mean().mean()
