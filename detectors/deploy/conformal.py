"""Turns clip scores into `real`, `unsure` or `fake`, by ranking them among the scores of validation people.

A clip is `fake` when its conformal p-value against the real validation clips is at most `FALSE_POSITIVE_RATE`. Each
person weighs the same, however many clips and models they have. With several models, each model's score is ranked
among its own validation people and the ranks are added up (cross-conformal prediction). So the folds pool their people,
and the scores of different models are never compared.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit

from detectors.engine.thresholds import (
    FALSE_POSITIVE_RATE,
    MIN_RANKED,
    Rule,
    are_probabilities,
    prediction_bound,
    scaled,
)

REAL, FAKE, UNSURE = "real", "fake", "unsure"
UNSURE_SHARE = 0.15
"""The largest share of either class of validation clips that lies between the two thresholds."""
PARTS = 20
"""Error rates are cross-validated over this many parts of the validation people."""
Rules = Mapping[str, Rule]
Counts = Counter[tuple[str, str]]
"""How many clips of each class, `real` or `fake`, got each verdict."""


def clip_verdicts(scores: ArrayLike, rules: Sequence[Rules], name: str = "score") -> pd.DataFrame:
    """Returns each clip's mean `score`, its thresholds `unsure_above` and `fake_above`, and its `verdict`.

    `scores` has a row for each clip and a column for each model, and `rules` has each model's `fit_rules`. `name` picks
    the rule of a two-stage detector. With several models the thresholds vary a little from clip to clip, as the models
    disagree. Rules that kept no validation clips give both thresholds their one `threshold`.
    """
    own, each = [rule[name] for rule in rules], np.asarray(scores, float).reshape(-1, len(rules))
    clips, of_logit = _validation_clips(own)
    means = scaled(each.mean(1), of_logit)
    balanced = float(scaled(np.mean([rule["threshold"] for rule in own]), of_logit))

    @cache
    def thresholds(*offsets: float) -> tuple[float, float]:
        if clips.empty:
            return balanced, balanced
        shifted = clips.assign(score=clips["score"] - np.take(offsets, clips["model"]))
        return _thresholds(shifted, balanced if _is_balanced(own) else -np.inf)

    found = np.reshape([thresholds(*offsets) for offsets in scaled(each, of_logit) - means[:, None]], (-1, 2))
    verdicts = np.full(len(each), UNSURE) if is_at_chance(own) else _verdicts(means, *found.T)
    lower, upper = (expit(found) if of_logit else found).T
    return pd.DataFrame({"score": each.mean(1), "unsure_above": lower, "fake_above": upper, "verdict": verdicts})


def validation_verdicts(rules: Sequence[Rules]) -> Counts:
    """Counts the verdicts on the models' validation clips, each under thresholds that were fitted without its person.

    Only one of the models has scored each clip. The others are taken to put it as far from their own `threshold`.
    """
    own = [rule["score"] for rule in rules if rule["score"]["threshold"] is not None]
    clips, of_logit = _validation_clips(own)
    clips["score"] -= scaled([rule["threshold"] for rule in own], of_logit)[clips["model"]]
    counts: Counts = Counter()
    for _, part in clips.groupby(pd.factorize(clips["person"], sort=True)[0] % PARTS):
        others = clips.drop(part.index)
        verdicts = np.full(len(part), UNSURE)
        if (others["label"] == REAL).any() and not is_at_chance(own):
            verdicts = _verdicts(part["score"].to_numpy(), *_thresholds(others, 0 if _is_balanced(own) else -np.inf))
        counts.update(zip(part["label"], map(str, verdicts), strict=True))
    return counts


def calibration_people(rules: Sequence[Rules], name: str = "score") -> int:
    """Returns how many people's real clips set the threshold for `fake`, or 0 if the rules kept none."""
    return len({person for rule in rules for person in rule[name].get("clips", {}).get(REAL, ())})


def is_at_chance(rules: Sequence[Rule]) -> bool:
    """Returns whether no model scored its validation fakes above its real clips."""
    calibrations = [rule.get("clip_calibration", rule["calibration"]) for rule in rules]
    return all(calibration and calibration["slope"] == 0 for calibration in calibrations)


def _is_balanced(rules: Sequence[Rule]) -> bool:
    return all(rule.get("balanced") for rule in rules)


def _validation_clips(rules: Sequence[Rule]) -> tuple[pd.DataFrame, bool]:
    """Returns the `model`, `label`, `person` and `score` of each stored clip, and whether the scores became logits."""
    rows = [
        (model, label, person, score)
        for model, rule in enumerate(rules)
        for label, people in rule.get("clips", {}).items()
        for person, scores in people.items()
        for score in scores
    ]
    clips = pd.DataFrame(rows, columns=["model", "label", "person", "score"]).astype({"model": int, "score": float})
    of_logit = bool(rows) and are_probabilities(clips["score"])
    return clips.assign(score=scaled(clips["score"], of_logit)), of_logit


def _thresholds(clips: pd.DataFrame, balanced: float) -> tuple[float, float]:
    """Returns the scores above which a clip is `unsure` and `fake`. Neither is below `balanced`.

    If that is -inf, as for a detector that learns without true fakes, the validation fakes are not looked at.
    """
    clips = clips.assign(weight=1 / clips.groupby(["label", "person"])["score"].transform("size"))
    clips = clips.sort_values("score", ascending=False)
    reals = clips[clips["label"] == REAL]
    upper = max(balanced, _conformal_limit(reals))
    classes = [rows for _, rows in clips.groupby("label")] if np.isfinite(balanced) else [reals]
    lower = max(_past(rows[rows["score"] <= upper], UNSURE_SHARE * rows["weight"].sum()) for rows in classes)
    # However many clips it leaves unsure, a score above that of every real clip is not called real.
    return max(balanced, min(lower, reals["score"].iloc[0])), upper


def _conformal_limit(reals: pd.DataFrame) -> float:
    """Returns the score that a real clip of a new person exceeds at `FALSE_POSITIVE_RATE` or less.

    Of n + 1 people, the new one is as likely as any other to rank in the top 5%. Under `MIN_RANKED` people even the
    highest score is exceeded too often, so the limit is raised to Student's bound. One person has no bound.
    """
    people = reals["person"].nunique()
    if people >= MIN_RANKED:
        return _past(reals, FALSE_POSITIVE_RATE * (people + 1) - 1)
    if people == 1:
        return np.inf
    mean = np.average(reals["score"], weights=reals["weight"])
    deviation = np.sqrt(reals["weight"] @ (reals["score"] - mean) ** 2 / (people - 1))
    return max(reals["score"].iloc[0], prediction_bound(mean, deviation, people))


def _past(descending: pd.DataFrame, weight: float) -> float:
    """Returns the first score at which the rows' weights add up to more than `weight`, or -inf if they never do."""
    past = descending["score"][descending["weight"].cumsum() > weight + 1e-9]
    return past.iloc[0] if len(past) else -np.inf


def _verdicts(scores: np.ndarray, unsure_above: ArrayLike, fake_above: ArrayLike) -> np.ndarray:
    return np.select([scores > fake_above, scores > unsure_above], [FAKE, UNSURE], REAL)
