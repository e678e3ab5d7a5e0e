"""Confidence intervals and paired tests. Their variance comes from a bootstrap over people, and from the seeds."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from reports.metrics.definitions import METRICS

RESAMPLES = 1000
MAX_UNITS = 2048
"""The bootstrap resamples at most this many units. Where there are more groups, several share a unit."""
SIGNIFICANCE = 0.05
type Variance = tuple[np.ndarray, int]
"""The variance of each metric from one source, and its degrees of freedom."""


def bootstrap_weights(groups: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Returns the weights, of shape (units, resamples), and the index of each group's unit.

    This is the Bayesian bootstrap: no weight is 0, so no resample loses a class. The weights are seeded by the group's
    name, so the resamples of any two runs are paired.
    """
    units = list(groups) if len(groups) <= MAX_UNITS else [str(zlib.crc32(g.encode()) % MAX_UNITS) for g in groups]
    indices, distinct = pd.factorize(np.array(units, object))
    return np.stack([_weights(name) for name in distinct]), indices


@lru_cache(maxsize=4 * MAX_UNITS)
def _weights(name: str) -> np.ndarray:
    return np.random.default_rng(list(name.encode())).standard_exponential(RESAMPLES, np.float32)


@dataclass(frozen=True)
class Estimate:
    """A run's metrics on one test set. The last axis of each array follows `METRICS`."""

    by_seed: np.ndarray
    resampled: np.ndarray
    groups: int
    """The number of identity groups in the class that has fewer."""

    @classmethod
    def mean(cls, parts: Sequence[Estimate]) -> Estimate:
        by_seed = np.mean([part.by_seed for part in parts], 0)
        return cls(by_seed, np.mean([part.resampled for part in parts], 0), min(part.groups for part in parts))

    @property
    def seeds(self) -> int:
        return len(self.by_seed)

    def chance(self) -> Estimate:
        """Returns the estimate of random guessing on the same test set. It is meaningful for AUC only."""
        return Estimate(np.full_like(self.by_seed, 0.5), np.full_like(self.resampled, 0.5), self.groups)

    def value(self, metric: str) -> float:
        return float(self.by_seed[:, METRICS.index(metric)].mean())

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the 95% Wilson interval at the sample size that the variance implies (Korn and Graubard 1998).

        A perfect score has no variance. Its sample size is the number of groups.
        """
        if self.groups < 2:
            return (np.full(len(METRICS), np.nan),) * 2
        p = self.by_seed.mean(0).clip(0, 1)
        variance, freedom = _combined([_over_groups(self.resampled, self.groups), *_over_seeds(self)])
        varies = (variance > 1e-12) & (p * (1 - p) > 1e-12)
        size = np.where(varies, p * (1 - p) / np.where(varies, variance, 1), self.groups)
        k = stdtrit(np.where(varies, freedom, self.groups - 1), 1 - SIGNIFICANCE / 2) ** 2 / size
        margin = np.sqrt(k * p * (1 - p) + k**2 / 4)
        return ((p + k / 2 - margin) / (1 + k)).clip(0, 1), ((p + k / 2 + margin) / (1 + k)).clip(0, 1)


def compare(new: Estimate, old: Estimate, metric: str) -> dict[str, float]:
    """Returns the change, its 95% interval, and the p-value of a two-sided t-test that is paired over groups."""
    groups, change = min(new.groups, old.groups), new.value(metric) - old.value(metric)
    if groups < 2 or np.isnan(change):
        return {"change": change, "change_low": np.nan, "change_high": np.nan, "p": np.nan}
    sources = [_over_groups(new.resampled - old.resampled, groups), *_over_seeds(new), *_over_seeds(old)]
    variance, freedom = (values[METRICS.index(metric)] for values in _combined(sources))
    margin = stdtrit(freedom, 1 - SIGNIFICANCE / 2) * variance**0.5
    sign_test = 2.0 ** (1 - groups)  # The smallest p-value that this many groups can give, if all of them agree.
    p = max(2 * stdtr(freedom, -abs(change) / variance**0.5), sign_test)
    return {"change": change, "change_low": change - margin, "change_high": change + margin, "p": float(p)}


def holm(p: pd.Series) -> pd.Series:
    """Applies Holm's correction to a family of p-values. NaN values do not count as tests."""
    ordered = p.dropna().sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1).reindex(p.index)


def _over_groups(resampled: np.ndarray, groups: int) -> Variance:
    """Returns the bootstrap's variance, corrected for its downward bias with few groups. It is never exactly 0."""
    return resampled.astype(float).var(0) * (groups + 1) / (groups - 1) + 1e-24, groups - 1


def _over_seeds(estimate: Estimate) -> list[Variance]:
    """Returns the variance of the mean over seeds, or nothing if there is only one seed."""
    seeds = estimate.seeds
    return [(estimate.by_seed.var(0, ddof=1) / seeds, seeds - 1)] if seeds > 1 else []


def _combined(sources: Sequence[Variance]) -> tuple[np.ndarray, np.ndarray]:
    """Returns the sum of independent variances, and its degrees of freedom by Satterthwaite's formula."""
    total = np.sum([variance for variance, _ in sources], 0)
    return total, total**2 / np.sum([variance**2 / freedom for variance, freedom in sources], 0)
