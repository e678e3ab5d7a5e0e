"""Intervals and paired tests, from a bootstrap over identity groups."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from reports.metrics.definitions import METRICS

RESAMPLES = 1000
MOST_GROUPS = 2048
"""More groups than this are resampled in as many bundles."""
LEVEL = 0.05


def group_weights(names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """(bundles, resamples) weights, and each group's bundle.

    This is the Bayesian bootstrap: no weight is 0, so no resample loses a class. A group's weights follow from its
    name, which pairs the resamples of any two runs.
    """
    bundles = list(names) if len(names) <= MOST_GROUPS else [str(zlib.crc32(n.encode()) % MOST_GROUPS) for n in names]
    places, distinct = pd.factorize(np.array(bundles, object))
    return np.stack([_weights(name) for name in distinct]), places


@lru_cache(maxsize=4 * MOST_GROUPS)
def _weights(name: str) -> np.ndarray:
    return np.random.default_rng(list(name.encode())).standard_exponential(RESAMPLES, np.float32)


@dataclass(frozen=True)
class Estimate:
    """Of `METRICS`, which are the last axis."""

    by_seed: np.ndarray
    resampled: np.ndarray
    groups: int
    """Of the class that has fewer."""

    @classmethod
    def mean(cls, parts: Sequence[Estimate]) -> Estimate:
        by_seed, resampled = (np.mean([getattr(p, name) for p in parts], 0) for name in ("by_seed", "resampled"))
        return cls(by_seed, resampled, min(part.groups for part in parts))

    def chance(self) -> Estimate:
        return Estimate(np.full_like(self.by_seed[:1], 0.5), np.full_like(self.resampled, 0.5), self.groups)

    def value(self, metric: str) -> float:
        return float(self.by_seed[:, METRICS.index(metric)].mean())

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """95%: Wilson's interval at the sample size that the bootstrap's variance implies (Korn and Graubard 1998).

        A perfect score shows no variance, and then counts each group once.
        """
        if self.groups < 2:
            return (np.full(len(METRICS), np.nan),) * 2
        p, variance = self.by_seed.mean(0).clip(0, 1), _variance(self.resampled, self.groups)
        known = (variance > 1e-12) & (p * (1 - p) > 1e-12)
        size = np.where(known, p * (1 - p) / np.where(known, variance, 1), self.groups)
        k = stdtrit(self.groups - 1, 1 - LEVEL / 2) ** 2 / size
        reach = np.sqrt(k * p * (1 - p) + k**2 / 4)
        return ((p + k / 2 - reach) / (1 + k)).clip(0, 1), ((p + k / 2 + reach) / (1 + k)).clip(0, 1)


def compare(new: Estimate, old: Estimate, metric: str) -> dict[str, float]:
    """The change, its 95% interval, and a two-sided paired t-test over groups and, if there are several, seeds."""
    column, groups = METRICS.index(metric), min(new.groups, old.groups)
    change = new.value(metric) - old.value(metric)
    if groups < 2 or np.isnan(change):
        return {"change": change, "change_low": np.nan, "change_high": np.nan, "p": np.nan}
    parts = [(float(_variance((new.resampled - old.resampled)[:, column], groups)), groups - 1)]
    seeds = [estimate.by_seed[:, column] for estimate in (new, old)]
    parts += [(values.var(ddof=1) / len(values), len(values) - 1) for values in seeds if len(values) > 1]
    variance = sum(part for part, _ in parts) + 1e-24
    freedom = max(1.0, variance**2 / (sum(part**2 / count for part, count in parts) + 1e-48 / groups))  # Satterthwaite
    reach = stdtrit(freedom, 1 - LEVEL / 2) * variance**0.5
    # Even if every group agrees, a sign test allows no less than this.
    p = max(2 * stdtr(freedom, -abs(change) / variance**0.5), 2.0 ** (1 - groups))
    return {"change": change, "change_low": change - reach, "change_high": change + reach, "p": float(p)}


def holm(p: pd.Series) -> pd.Series:
    """Holm's correction for a family of tests. An undefined one is no test."""
    ordered = p.dropna().sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1).reindex(p.index)


def _variance(resampled: np.ndarray, groups: int) -> np.ndarray:
    """The Bayesian bootstrap's variance of a mean is short by this factor."""
    return resampled.astype(float).var(0) * (groups + 1) / (groups - 1)
