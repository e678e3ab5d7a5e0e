"""A line of `corrections.csv`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Correction:
    """`name` and `other` are the `same` person or `different` people, or the clip `name` `shows` `other`."""

    kind: str
    dataset: str
    name: str
    other: str
    other_dataset: str = ""
    """Empty for `dataset`."""
    where: str = "corrections.csv"
