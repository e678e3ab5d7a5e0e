"""Decision thresholds and probability calibration, fitted on validation clips.

A clip's score is the mean of its crops' scores. Scores between 0 and 1 are treated as probabilities, and are fitted as
logits.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, logit, stdtrit

from detectors.recipe import Recipe
from operadata.common.files import digest

FALSE_POSITIVE_RATE = 0.05
"""The most real clips that are called `fake`, and the share that a threshold fitted without fakes aims to flag."""
MIN_RANKED = 19
"""The smallest sample whose highest value is exceeded at `FALSE_POSITIVE_RATE` or less."""
KEPT_PEOPLE, KEPT_CLIPS = 400, 8
"""The most validation people, and clips of a person, whose scores a rule keeps for each class."""
CONSTANT_TOLERANCE = 1e-6
"""Scores that differ by less than this, relative to their size, differ only by float32 rounding."""
Rule = dict[str, Any]
"""A `threshold`, its `basis` in words, and the `calibration` of crops and `clip_calibration` of clips.

`balanced` says whether the threshold lies between the two classes. `clips` has the validation clips' scores, by class
and then by a hash of the person. Verdicts are made from those, in `detectors.deploy.conformal`.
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
    means, of_logit = _clip_means(crops), are_probabilities(scores)
    reals, fakes = (scaled(means["score"][means["label"] == label], of_logit) for label in (0, 1))
    if one_class or not len(fakes):
        # A single clip has no spread of its own, so its crops stand in.
        limit = _upper_limit(reals, reals if len(reals) > 1 else scaled(scores[labels == 0], of_logit))
        basis = f"expected to flag {FALSE_POSITIVE_RATE:.0%} of real clips"
    else:
        limit, basis = (reals.mean() + fakes.mean()) / 2, "midway between real and fake validation clips"
    return float(expit(limit) if of_logit else limit), basis


def is_constant(scores: np.ndarray) -> bool:
    """Return whether there are several scores and they are all the same, but for rounding."""
    values = scaled(scores, are_probabilities(scores))
    return len(values) > 1 and bool(np.ptp(values) <= CONSTANT_TOLERANCE * max(1, np.abs(values).max()))


def fit_rules(scores: pd.DataFrame, rows: pd.DataFrame, recipe: Recipe) -> dict[str, Rule]:
    """Fit a rule for `score` and, in a two-stage detector, another for the first stage's score.

    `rows` has each validation crop's `dataset`, `clip_id`, `group` and `label`.
    """
    crops = rows[["label", "group"]].assign(clip=rows.groupby(["dataset", "clip_id"]).ngroup())
    stage = recipe.first_stage
    fused = crops[~_first_stage_only(scores, stage)] if stage else crops
    if fused["label"].nunique() < crops["label"].nunique():
        fused = crops
    rules = {"score": _fit_rule(fused.assign(score=scores["score"][fused.index]), recipe.one_class)}
    if stage:
        rules[stage] = _fit_rule(crops.assign(score=scores[stage]), recipe.one_class)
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


def deciding_rule(scores: pd.DataFrame, rules: Mapping[str, Rule]) -> str:
    """Return the name of the rule for a clip with these crops: the first stage's if most of them have no other."""
    stage = first_stage(rules)
    return stage if stage and _first_stage_only(scores, stage).mean() > 0.5 else "score"


def first_stage(rules: Mapping[str, Rule]) -> str | None:
    """Return the name of a two-stage detector's first score, or None for any other detector."""
    return next((name for name in rules if name != "score"), None)


def _fit_rule(crops: pd.DataFrame, one_class: bool) -> Rule:
    threshold, basis = fit_threshold(
        crops["score"].to_numpy(), crops["label"].to_numpy(), one_class, crops["clip"].to_numpy()
    )
    rule: Rule = {"threshold": threshold, "basis": basis, "calibration": None, "clip_calibration": None}
    rule |= {"balanced": not one_class and bool(crops["label"].any()), "clips": _kept_clips(crops)}
    if threshold is not None and crops["label"].any():
        clips, of_logit = _clip_means(crops), are_probabilities(crops["score"])
        for name, rows in (("calibration", crops), ("clip_calibration", clips)):
            rule[name] = _fit_calibration(rows, threshold, of_logit, len(clips))
    return rule


def _kept_clips(crops: pd.DataFrame) -> dict[str, dict[str, list[float]]]:
    """Return `Rule["clips"]`. Which people and clips are kept does not depend on their scores."""
    clips = _clip_means(crops).join(crops.groupby("clip")["group"].first()).sample(frac=1, random_state=0)
    kept = {}
    for name, rows in clips.groupby(clips["label"].map({0: "real", 1: "fake"})):
        people = {digest(str(group))[:8]: list(own)[:KEPT_CLIPS] for group, own in rows.groupby("group")["score"]}
        kept[str(name)] = dict(sorted(people.items())[:KEPT_PEOPLE])
    return kept


def _fit_calibration(rows: pd.DataFrame, threshold: float, of_logit: bool, clips: int) -> Rule:
    """Fit Platt scaling for equal classes, held to a probability of 0.5 at the threshold so that the two agree.

    A clip's crops are near copies, so the weights add up to the number of clips.
    """
    from sklearn.linear_model import LogisticRegression

    labels, centre = rows["label"].to_numpy(int), float(scaled(threshold, of_logit))
    margins = scaled(rows["score"], of_logit) - centre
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
    if len(reals) >= MIN_RANKED:
        return float(np.quantile(reals, 1 - FALSE_POSITIVE_RATE, method="weibull"))
    return prediction_bound(reals.mean(), spread.std(ddof=1) if len(spread) > 1 else 0, len(reals))


def prediction_bound(mean: float, deviation: float, count: int) -> float:
    """Return the value that a new draw exceeds at `FALSE_POSITIVE_RATE`, given a normal sample of this size."""
    return float(mean + stdtrit(max(1, count - 1), 1 - FALSE_POSITIVE_RATE) * deviation * np.sqrt(1 + 1 / count))


def _clip_means(crops: pd.DataFrame) -> pd.DataFrame:
    return crops.groupby("clip").agg(label=("label", "first"), score=("score", "mean"))


def _apply(scores: pd.Series, rule: Rule) -> pd.DataFrame:
    columns = {"threshold": rule["threshold"], "probability": _probability(scores, rule["calibration"])}
    return pd.DataFrame(columns, scores.index, dtype=float)


def _probability(scores: pd.Series | float, calibration: Rule | None) -> Any:
    if calibration is None:
        return np.nan
    return expit(calibration["slope"] * scaled(scores, calibration["of_logit"]) + calibration["intercept"])


def are_probabilities(scores: pd.Series | np.ndarray) -> bool:
    return bool(((scores > 0) & (scores < 1)).all())


def scaled(scores: ArrayLike, of_logit: bool) -> np.ndarray:
    values = np.asarray(scores, float)
    return logit(values.clip(1e-300, 1 - 1e-16)) if of_logit else values


def _first_stage_only(scores: pd.DataFrame, stage: str) -> pd.Series:
    """Return which crops lack every other modality, so that the first stage's verdict is final."""
    return scores.drop(columns=["score", stage]).isna().all(axis=1)
