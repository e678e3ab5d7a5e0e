"""The names and results of the checks. Importing them is cheap."""

from collections.abc import Iterable
from dataclasses import dataclass

EXPECTATIONS, NO_LEAK = "expectations", "no_leak"
CHECKS: dict[str, tuple[str, ...]] = {
    "clips": (EXPECTATIONS,),
    "rejects": (EXPECTATIONS,),
    "frames": (EXPECTATIONS,),
    "audio": (EXPECTATIONS,),
    "motion": (EXPECTATIONS,),
    "cues": (EXPECTATIONS,),
    "groups": (EXPECTATIONS,),
    "matches": (EXPECTATIONS,),
    "splits": (EXPECTATIONS, NO_LEAK),
    "dropped": (EXPECTATIONS,),
}
EXAMPLES = 3


@dataclass(frozen=True)
class Check:
    table: str
    name: str
    passed: bool
    failures: list[str]


def some(names: Iterable[object]) -> str:
    """The first few in order, and how many more there are."""
    distinct = sorted(set(map(str, names)))
    more = len(distinct) - EXAMPLES
    return ", ".join(distinct[:EXAMPLES]) + (f" and {more:,} more" if more > 0 else "")
