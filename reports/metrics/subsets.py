"""Chooses the test samples behind the overall row and behind each forgery method's row."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

ALL = "all"
"""The `method` of the overall row."""
SAME_PEOPLE = "same people"
MIN_PAIRED_SHARE = 0.5


@dataclass(frozen=True)
class Subset:
    method: str | None = None
    """None keeps every sample."""
    people: np.ndarray | None = None
    """For each category of `group`, whether its real clips are kept. None keeps them all."""

    @property
    def name(self) -> str:
        """The row's `method`. A method that is itself called `all` is told apart from the overall row."""
        if self.method is None:
            return ALL
        return f"{ALL} (the method)" if self.method == ALL else self.method

    @property
    def reals(self) -> str:
        return "all" if self.people is None else SAME_PEOPLE

    def mask(self, rows: pd.DataFrame) -> np.ndarray:
        """Returns which of the rows belong to the subset."""
        if self.method is None:
            return np.ones(len(rows), bool)
        same_people = True if self.people is None else self.people[rows["group"].cat.codes]
        return np.where(rows["label"] == 0, same_people, rows["method"] == self.method)


def subsets_of(clips: pd.DataFrame) -> list[Subset]:
    """Returns the whole test set and, if it has several forgery methods, a subset for each.

    A method's fakes are compared with the real clips of the same people. Otherwise a method that was applied to one
    collection of footage could be detected by that collection's look. Where most of its fakes have no real clip in
    their group, the people are unknown, and all real clips are used.
    """
    fake, group = clips["label"].to_numpy(bool), clips["group"].cat.codes.to_numpy()
    groups, methods = len(clips["group"].cat.categories), sorted(clips["method"][fake].dropna().unique())
    has_real = np.bincount(group[~fake], minlength=groups) > 0
    subsets = [Subset()]
    for method in methods if len(methods) > 1 else ():
        forged = group[fake & (clips["method"] == method)]
        paired = has_real[forged].mean() >= MIN_PAIRED_SHARE
        subsets.append(Subset(method, np.bincount(forged, minlength=groups) > 0 if paired else None))
    return subsets
