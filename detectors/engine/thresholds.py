"""Decision thresholds and probability calibration, fitted on validation clips.

A clip's score is the mean of its crops' scores. Scores between 0 and 1 are treated as probabilities, and are fitted as
logits.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit, stdtrit

from detectors.recipe import Recipe

FALSE_POSITIVE_RATE = 0.05
"""The share of real clips that a threshold fitted without fakes aims to flag."""
CONSTANT_TOLERANCE = 1e-6
"""Scores that differ by less than this, relative to their size, differ only by float32 rounding."""
Rule = dict[str, Any]
"""A `threshold`, its `basis` in words, and the `calibration` of crops and `clip_calibration` of clips.

The rule for `score` also has `validation`: how many clips of each class there were, and how many got a wrong verdict.
"""


def fit_threshold(
    scores: np.ndarray, labels: np.ndarray, one_class: bool = False, clips: np.ndarray | None = None
) -> tuple[float | None, str]:
    """Return the score at or above which a clip is called fake, and how it was chosen.

    `clips` tells which scores belong to one clip; by default each is a clip of its own. One clip must be real.
    The threshold does not depend on the share of fakes. It is None if the scores are constant.
    """
    crops = pd.DataFrame({"score": scores, "label": labels, "clip": np.arange(len(scores)) if clips is None else clips})
    if is_constant(scores):
        return None, "every validation score is the same"
    means, of_logit = _clip_means(crops), _are_probabilities(scores)
    reals, fakes = (_scaled(means["score"][means["label"] == label], of_logit) for label in (0, 1))
    if one_class or not len(fakes):
        # A single clip has no spread of its own, so its crops stand in.
        limit = _upper_limit(reals, reals if len(reals) > 1 else _scaled(scores[labels == 0], of_logit))
        basis = f"expected to flag {FALSE_POSITIVE_RATE:.0%} of real clips"
    else:
        limit, basis = (reals.mean() + fakes.mean()) / 2, "midway between real and fake validation clips"
    return float(expit(limit) if of_logit else limit), basis


def is_constant(scores: np.ndarray) -> bool:
    """Return whether there are several scores and they are all the same, but for rounding."""
    values = _scaled(scores, _are_probabilities(scores))
    return len(values) > 1 and bool(np.ptp(values) <= CONSTANT_TOLERANCE * max(1, np.abs(values).max()))


def fit_rules(scores: pd.DataFrame, rows: pd.DataFrame, recipe: Recipe) -> dict[str, Rule]:
    """Fit a rule for `score` and, in a two-stage detector, another for the first stage's score."""
    crops = rows[["label"]].assign(clip=rows.groupby(["dataset", "clip_id"]).ngroup())
    stage = recipe.first_stage
    fused = crops[~_first_stage_only(scores, stage)] if stage else crops
    if fused["label"].nunique() < crops["label"].nunique():
        fused = crops
    rules = {"score": _fit_rule(fused.assign(score=scores["score"][fused.index]), recipe.one_class)}
    if stage:
        rules[stage] = _fit_rule(crops.assign(score=scores[stage]), recipe.one_class)
    decided = rows.assign(score=scores["score"], threshold=decide(scores, rules)["threshold"])
    rules["score"]["validation"] = None if decided["threshold"].isna().any() else count_errors(decided)
    return rules


def decide(scores: pd.DataFrame, rules: Mapping[str, Rule]) -> pd.DataFrame:
    """Return each crop's `threshold`, `probability` and `first_verdict`. What a rule lacks is null."""
    final = _apply(scores["score"], rules["score"])
    stage = first_stage(rules)
    if stage is None:
        return final.assign(first_verdict=None)
    first = _apply(scores[stage], rules[stage])
    final = final.mask(_first_stage_only(scores, stage), first, axis=0)
    verdicts = None if rules[stage]["threshold"] is None else scores[stage] >= first["threshold"]
    return final.assign(first_verdict=verdicts)


def clip_probability(scores: pd.DataFrame, rules: Mapping[str, Rule]) -> float:
    """Return the probability that a clip is fake, from its scored crops, or NaN if the rules have no calibration."""
    stage = first_stage(rules)
    names = np.where(_first_stage_only(scores, stage), stage, "score") if stage else np.full(len(scores), "score")
    probability = 0.0
    for name, crops in scores["score"].groupby(names):
        rule = rules[str(name)]
        calibration = rule.get("clip_calibration", rule["calibration"])
        probability += len(crops) / len(scores) * _probability(crops.mean(), calibration)
    return float(probability)


def count_errors(crops: pd.DataFrame) -> dict[str, int]:
    """Count the real and the fake clips and the wrong verdicts, from one model's rows of the score table."""
    clips = crops.groupby(["dataset", "clip_id"])[["label", "score", "threshold"]].mean()
    fake, flagged = clips["label"] == 1, clips["score"] >= clips["threshold"]
    counted = {"real": ~fake, "fake": fake, "false_positives": flagged & ~fake, "false_negatives": fake & ~flagged}
    return {name: int(which.sum()) for name, which in counted.items()}


def first_stage(rules: Mapping[str, Rule]) -> str | None:
    """Return the name of a two-stage detector's first score, or None for any other detector."""
    return next((name for name in rules if name != "score"), None)


def _fit_rule(crops: pd.DataFrame, one_class: bool) -> Rule:
    threshold, basis = fit_threshold(
        crops["score"].to_numpy(), crops["label"].to_numpy(), one_class, crops["clip"].to_numpy()
    )
    rule: Rule = {"threshold": threshold, "basis": basis, "calibration": None, "clip_calibration": None}
    if threshold is not None and crops["label"].any():
        clips, of_logit = _clip_means(crops), _are_probabilities(crops["score"])
        for name, rows in (("calibration", crops), ("clip_calibration", clips)):
            rule[name] = _fit_calibration(rows, threshold, of_logit, len(clips))
    return rule


def _fit_calibration(rows: pd.DataFrame, threshold: float, of_logit: bool, clips: int) -> Rule:
    """Fit Platt scaling for equal classes, held to a probability of 0.5 at the threshold so that the two agree.

    A clip's crops are near copies, so the weights add up to the number of clips.
    """
    from sklearn.linear_model import LogisticRegression

    labels, centre = rows["label"].to_numpy(int), float(_scaled(threshold, of_logit))
    margins = _scaled(rows["score"], of_logit) - centre
    deviation = margins.std() or 1
    weights = clips / 2 / np.bincount(labels)[labels]
    fitted = LogisticRegression(fit_intercept=False).fit(margins[:, None] / deviation, labels, weights)
    slope = max(0.0, float(fitted.coef_.item() / deviation))  # A score below chance is never flipped.
    return {"of_logit": of_logit, "slope": slope, "intercept": -slope * centre}


def _upper_limit(reals: np.ndarray, spread: np.ndarray) -> float:
    """Return the value that a new real clip exceeds at `FALSE_POSITIVE_RATE`.

    A sample has no such quantile under 19 clips, so there the limit is Student's prediction bound, with the standard
    deviation of `spread`.
    """
    if (len(reals) + 1) * FALSE_POSITIVE_RATE >= 1:
        return float(np.quantile(reals, 1 - FALSE_POSITIVE_RATE, method="weibull"))
    deviation = spread.std(ddof=1) if len(spread) > 1 else 0
    t = stdtrit(max(1, len(reals) - 1), 1 - FALSE_POSITIVE_RATE)
    return float(reals.mean() + t * deviation * np.sqrt(1 + 1 / len(reals)))


def _clip_means(crops: pd.DataFrame) -> pd.DataFrame:
    return crops.groupby("clip").agg(label=("label", "first"), score=("score", "mean"))


def _apply(scores: pd.Series, rule: Rule) -> pd.DataFrame:
    columns = {"threshold": rule["threshold"], "probability": _probability(scores, rule["calibration"])}
    return pd.DataFrame(columns, scores.index, dtype=float)


def _probability(scores: pd.Series | float, calibration: Rule | None) -> Any:
    if calibration is None:
        return np.nan
    return expit(calibration["slope"] * _scaled(scores, calibration["of_logit"]) + calibration["intercept"])


def _are_probabilities(scores: pd.Series | np.ndarray) -> bool:
    return bool(((scores > 0) & (scores < 1)).all())


def _scaled(scores: pd.Series | np.ndarray | float, of_logit: bool) -> np.ndarray:
    values = np.asarray(scores, float)
    return logit(values.clip(1e-300, 1 - 1e-16)) if of_logit else values


def _first_stage_only(scores: pd.DataFrame, stage: str) -> pd.Series:
    """Return which crops lack every other modality, so that the first stage's verdict is final."""
    return scores.drop(columns=["score", stage]).isna().all(axis=1)
