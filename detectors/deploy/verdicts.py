"""From one person's crop scores to a verdict, its two stages and its timeline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from detectors.engine.thresholds import Rule, decide, first_stage

REAL, FAKE, NO_FACE = "real", "fake", "no face"


@dataclass
class Verdict:
    """Of one person. With several models, each figure is their mean."""

    score: float
    """The mean over the crops, as in the benchmark."""
    threshold: float
    probability: float | None
    verdict: str
    first_verdict: str | None
    """The first stage's, in a two-stage detector."""
    branches: dict[str, float]
    box: list[float] = field(default_factory=list)
    """In the most suspicious frame."""
    timeline: list[dict[str, float]] = field(default_factory=list)
    suspicious: list[tuple[float, float]] = field(default_factory=list)
    """From and to, in seconds."""
    terms: dict[str, float] | None = None
    crop: bytes | None = field(default=None, repr=False)
    """The most suspicious, as PNG."""
    heat_map: bytes | None = field(default=None, repr=False)


def decided(scores: Sequence[pd.DataFrame], rules: Sequence[Mapping[str, Rule]]) -> pd.DataFrame:
    """Each crop's scores, `threshold`, `probability` and `first_margin`, averaged over the models."""
    each = []
    for own, rule in zip(scores, rules, strict=True):
        stage = first_stage(rule)
        margin = own[stage] - rule[stage]["threshold"] if stage else np.nan
        each.append(own.join(decide(own, rule)[["threshold", "probability"]]).assign(first_margin=margin))
    return pd.concat(each).astype(float).groupby(level=0).mean().dropna(subset="score")


def verdict_of(crops: pd.DataFrame) -> Verdict:
    """From the rows of `decided`."""
    means: dict[Any, float] = crops.mean().dropna().to_dict()
    score, threshold, probability, margin = (
        means.pop(k, None) for k in ("score", "threshold", "probability", "first_margin")
    )
    assert score is not None and threshold is not None
    first = None if margin is None else _word(margin)
    return Verdict(score, threshold, probability, _word(score - threshold), first, means)


def stretches(times: np.ndarray, flagged: np.ndarray) -> list[tuple[float, float]]:
    """Each run of flagged crops, reaching half way to its neighbours, or half a usual step where the face is lost."""
    steps = np.diff(times)
    reach = np.minimum(steps, np.median(steps)) / 2 if len(steps) else steps
    starts, ends = times - np.append(0, reach), times + np.append(reach, 0)
    found: list[tuple[float, float]] = []
    for place in np.flatnonzero(flagged):
        joined = place and flagged[place - 1] and steps[place - 1] <= 2 * np.median(steps)
        start = found.pop()[0] if joined else round(float(starts[place]), 2)
        found.append((start, round(float(ends[place]), 2)))
    return found


def _word(margin: float) -> str:
    return FAKE if margin >= 0 else REAL
