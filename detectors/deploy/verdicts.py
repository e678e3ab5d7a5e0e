"""Turns one person's crop scores, from one or more models, into a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from detectors.engine.thresholds import Rule, clip_probability, decide, first_stage

REAL, FAKE, UNSURE, NO_FACE = "real", "fake", "unsure", "no face"
Rules = Mapping[str, Rule]


@dataclass
class Verdict:
    """The result for one person. With several models, each number is the mean over the models."""

    score: float
    """The mean over the crops, as in the benchmark."""
    threshold: float
    probability: float | None
    """The probability of a fake. None if the model was validated without fakes."""
    verdict: str
    """`real`, `fake` or `unsure`."""
    reason: str | None
    """Why the verdict is `unsure`."""
    first_verdict: str | None
    """The first stage's verdict, in a two-stage detector."""
    branches: dict[str, float]
    """The named parts of the score."""
    crops: int
    """How many crops the score is the mean of."""
    box: list[float] = field(default_factory=list)
    """The face's x0, y0, x1, y1 in the most suspicious frame."""
    timeline: list[dict[str, float]] = field(default_factory=list)
    suspicious: list[tuple[float, float]] = field(default_factory=list)
    """The start and end, in seconds, of each stretch at or above the threshold."""
    terms: dict[str, float] | None = None
    """SDDA's terms, which add up to the score."""
    crop: bytes | None = field(default=None, repr=False)
    """The most suspicious crop, as PNG."""
    heat_map: bytes | None = field(default=None, repr=False)

    def withhold(self, reason: str) -> None:
        """Change the verdict to `unsure`, and add this reason to any earlier ones."""
        self.verdict, self.reason = UNSURE, f"{self.reason}; {reason}" if self.reason else reason


def mean_over_models(scores: Sequence[pd.DataFrame], rules: Sequence[Rules]) -> pd.DataFrame:
    """Return each crop's score, its parts and its `threshold`, averaged over the models."""
    each = [own.join(decide(own, rule)["threshold"]) for own, rule in zip(scores, rules, strict=True)]
    return pd.concat(each).groupby(level=0).mean()


def verdict_of(scores: Sequence[pd.DataFrame], rules: Sequence[Rules]) -> Verdict:
    """Return the verdict on one person, from each model's scores of the same crops and its rules.

    A verdict of `fake` always has a probability above 0.5, and `real` one below. Where the score and the probability
    disagree, as they can for a mean of models or stages, the verdict is `unsure`.
    """
    parts = {str(name): float(mean) for name, mean in mean_over_models(scores, rules).mean().dropna().items()}
    score, threshold = parts.pop("score"), parts.pop("threshold")
    known = pd.Series(map(clip_probability, scores, rules)).dropna()
    probability = float(known.mean()) if len(known) else None
    first_verdict = None
    if stage := first_stage(rules[0]):
        first_verdict = _label(parts[stage], float(np.mean([rule[stage]["threshold"] for rule in rules])))
    found = Verdict(score, threshold, probability, _label(score, threshold), None, first_verdict, parts, len(scores[0]))
    if probability == 0.5:
        found.withhold("the model did no better than chance on its validation clips")
    elif probability is not None and _label(probability, 0.5) != found.verdict:
        found.withhold("the score and the probability point different ways")
    return found


def stretches(times: np.ndarray, flagged: np.ndarray) -> list[tuple[float, float]]:
    """Return the start and end of each run of flagged crops.

    A run reaches halfway to the next crop on each side, but no further than half the usual gap between crops.
    """
    gaps = np.diff(times)
    usual_gap = np.median(gaps) if len(gaps) else 0
    reach = np.minimum(gaps, usual_gap) / 2
    starts, ends = times - np.append(0, reach), times + np.append(reach, 0)
    found: list[tuple[float, float]] = []
    for place in np.flatnonzero(flagged):
        continues_run = place and flagged[place - 1] and gaps[place - 1] <= 2 * usual_gap
        start = found.pop()[0] if continues_run else round(float(starts[place]), 2)
        found.append((start, round(float(ends[place]), 2)))
    return found


def _label(value: float, threshold: float) -> str:
    return FAKE if value >= threshold else REAL
