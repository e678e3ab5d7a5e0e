"""Turns one person's crop scores, from one or more models, into a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from detectors.deploy.conformal import UNSURE, Rules, calibration_people, clip_verdicts, is_at_chance
from detectors.engine.thresholds import clip_probability, decide, deciding_rule, first_stage

NO_FACE = "no face"


@dataclass
class Verdict:
    """The result for one person. With several models, each number is the mean over the models."""

    score: float
    """The mean over the crops, as in the benchmark."""
    threshold: float
    """A higher score is `fake`."""
    unsure_above: float
    """A score above this, up to `threshold`, is `unsure`."""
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
    """The start and end, in seconds, of each stretch above the threshold."""
    terms: dict[str, float] | None = None
    """SDDA's terms, which add up to the score."""
    crop: bytes | None = field(default=None, repr=False)
    """The most suspicious crop, as PNG."""
    heat_map: bytes | None = field(default=None, repr=False)

    def withhold(self, reason: str) -> None:
        """Change the verdict to `unsure`, and add this reason to any earlier ones."""
        self.verdict, self.reason = UNSURE, f"{self.reason}; {reason}" if self.reason else reason


def mean_over_models(scores: Sequence[pd.DataFrame], rules: Sequence[Rules]) -> pd.DataFrame:
    """Return each crop's score, its parts and the benchmark's `threshold`, averaged over the models."""
    each = [own.join(decide(own, rule)["threshold"]) for own, rule in zip(scores, rules, strict=True)]
    return pd.concat(each).groupby(level=0).mean()


def verdict_of(scores: Sequence[pd.DataFrame], rules: Sequence[Rules]) -> Verdict:
    """Return the verdict on one person, from each model's scores of the same crops and its rules."""
    parts = {str(name): float(mean) for name, mean in pd.concat(scores).mean().dropna().items() if name != "score"}
    known = pd.Series(map(clip_probability, scores, rules)).dropna()
    probability = float(known.mean()) if len(known) else None
    first_verdict, name = None, deciding_rule(scores[0], rules[0])
    if stage := first_stage(rules[0]):
        first_verdict = clip_verdicts([own[stage].mean() for own in scores], rules, stage)["verdict"].item()
    (clip,) = clip_verdicts([own["score"].mean() for own in scores], rules, name).to_dict("records")
    score, lower, upper, reason = clip["score"], clip["unsure_above"], clip["fake_above"], None
    if is_at_chance([rule[name] for rule in rules]):
        reason = "the model did no better than chance on its validation clips"
    elif clip["verdict"] == UNSURE and calibration_people(rules, name) == 1:
        reason = "the score is high, but the model was validated on one person, too few to call anything fake"
    elif clip["verdict"] == UNSURE:
        reason = f"the score {score:.3f} lies between the thresholds for real ({lower:.3f}) and fake ({upper:.3f})"
    upper = upper if np.isfinite(upper) else lower
    return Verdict(score, upper, lower, probability, clip["verdict"], reason, first_verdict, parts, len(scores[0]))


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
