"""From scores to verdicts and probabilities, by rules that are fitted on validation data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from detectors.recipe import Recipe

REAL_QUANTILE = 0.95
Rule = dict[str, Any]


def fit_rules(scores: pd.DataFrame, rows: pd.DataFrame, recipe: Recipe) -> dict[str, Rule]:
    """A rule for `score` and, in a two-stage detector, another for the first stage's part."""
    if recipe.first_stage is None:
        return {"score": _rule(scores["score"], rows, recipe.one_class)}
    fused = ~_decided_first(scores, recipe.first_stage)
    if rows["label"][fused].nunique() < rows["label"].nunique():
        fused[:] = True
    return {
        "score": _rule(scores["score"][fused], rows[fused], recipe.one_class),
        recipe.first_stage: _rule(scores[recipe.first_stage], rows, recipe.one_class),
    }


def decide(scores: pd.DataFrame, rules: Mapping[str, Rule]) -> pd.DataFrame:
    """Each crop's `threshold`, `probability` and `first_verdict`."""
    final = _applied(scores["score"], rules["score"])
    stage = first_stage(rules)
    if stage is None:
        return final.assign(first_verdict=None)
    first = _applied(scores[stage], rules[stage])
    final = final.mask(_decided_first(scores, stage), first, axis=0)
    return final.assign(first_verdict=scores[stage] >= first["threshold"])


def first_stage(rules: Mapping[str, Rule]) -> str | None:
    """The part of the score that has a rule of its own, if one has."""
    return next((name for name in rules if name != "score"), None)


def fit_threshold(scores: np.ndarray, labels: np.ndarray, one_class: bool) -> tuple[float, str]:
    """The score from which a crop counts as fake, and how it was chosen."""
    if one_class or not labels.any():
        threshold = float(np.quantile(scores[labels == 0], REAL_QUANTILE))
        return threshold, f"{REAL_QUANTILE:.0%} quantile of validation reals"
    values, position = np.unique(scores.astype(float), return_inverse=True)
    flagged = np.bincount(position)[::-1].cumsum()[::-1]
    caught = np.bincount(position, labels)[::-1].cumsum()[::-1]
    f1 = 2 * caught / (flagged + labels.sum())
    midpoints = np.concatenate([values[:1], (values[:-1] + values[1:]) / 2])
    best = midpoints[np.isclose(f1, f1.max(), rtol=0, atol=1e-12)]
    return float(best[np.abs(best - 0.5).argmin()]), "best validation F1"


def fit_calibration(scores: np.ndarray, labels: np.ndarray, clips: int) -> Rule:
    """Platt scaling for equal classes. A clip's crops are near copies, so together they count once."""
    from sklearn.linear_model import LogisticRegression

    of_logit = bool(((scores >= 0) & (scores <= 1)).all())
    values = _scaled(scores, of_logit)
    mean, deviation = values.mean(), values.std() or 1
    weights = clips / 2 / np.bincount(labels)[labels]
    fitted = LogisticRegression().fit(((values - mean) / deviation)[:, None], labels, weights)
    slope, intercept = fitted.coef_.item() / deviation, fitted.intercept_.item()
    if slope <= 0:  # A score below chance is never flipped.
        slope = intercept = 0.0
    return {"of_logit": of_logit, "slope": slope, "intercept": intercept - slope * mean}


def _rule(scores: pd.Series, rows: pd.DataFrame, one_class: bool) -> Rule:
    values, labels = scores.to_numpy(float), rows["label"].to_numpy(int)
    threshold, basis = fit_threshold(values, labels, one_class)
    clips = len(rows.drop_duplicates(["dataset", "clip_id"]))
    calibration = fit_calibration(values, labels, clips) if labels.any() else None
    return {"threshold": threshold, "basis": basis, "calibration": calibration}


def _applied(scores: pd.Series, rule: Rule) -> pd.DataFrame:
    probability = np.nan
    if fitted := rule["calibration"]:
        probability = expit(fitted["slope"] * _scaled(scores.to_numpy(float), fitted["of_logit"]) + fitted["intercept"])
    return pd.DataFrame({"threshold": rule["threshold"], "probability": probability}, scores.index)


def _scaled(scores: np.ndarray, of_logit: bool) -> np.ndarray:
    return logit(scores.clip(1e-15, 1 - 1e-15)) if of_logit else scores


def _decided_first(scores: pd.DataFrame, stage: str) -> pd.Series:
    return scores.drop(columns=["score", stage]).isna().all(axis=1)
