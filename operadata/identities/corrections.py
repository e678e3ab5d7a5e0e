"""A line of `corrections.csv`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Correction:
    """Says that `name` and `other` are the `same` person or `different` people, or that clip `name` `shows` `other`."""

    kind: str
    dataset: str
    name: str
    other: str
    other_dataset: str = ""
    """The dataset of `other`, if it is not `dataset`."""
    where: str = "corrections.csv"
