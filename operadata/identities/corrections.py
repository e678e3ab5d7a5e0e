"""A line of `corrections.csv`. Importing this needs only the standard library."""

from dataclasses import dataclass

CORRECTIONS_HEADER = "kind,dataset,name,other,other_dataset,note\n"
"""The whole text of an empty file."""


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
