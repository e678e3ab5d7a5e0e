"""The names, descriptions and results of the checks. This module imports only the standard library."""

from collections.abc import Iterable
from dataclasses import dataclass

EXPECTATIONS, NO_LEAK = "expectations", "no_leak"
PASSED, FAILED, LEAKS, NOT_CHECKED = "passed", "failed", "leaks", "not checked"
CHECKS: dict[str, dict[str, str]] = {
    "clips": {EXPECTATIONS: "Every clip has a unique id, a label, a hash and a plausible size and length."},
    "rejects": {EXPECTATIONS: "Every rejected clip or frame has a reason, and no rejected clip is also kept."},
    "frames": {EXPECTATIONS: "Every clip has its listed number of 256×256 PNG crops, in order, with finite boxes."},
    "audio": {EXPECTATIONS: "Audio windows belong to clips with sound, are in order and hold finite log-mel values."},
    "motion": {EXPECTATIONS: "Motion windows belong to known clips, are in order and hold whole images and features."},
    "cues": {EXPECTATIONS: "Every clip has exactly one row of finite cues for the identity and shortcut audits."},
    "groups": {EXPECTATIONS: "Every clip belongs to exactly one identity group and one block."},
    "matches": {EXPECTATIONS: "Every finding of the identity audit has a known kind and names the clips involved."},
    "splits": {
        EXPECTATIONS: "Each clip appears at most once per protocol and fold, with its own group and a valid split.",
        NO_LEAK: "No footage crosses splits, and no person, donor, frame or whole recording crosses a strict split.",
    },
    "dropped": {EXPECTATIONS: "Every clip dropped from a fold has a reason and is in none of that fold's splits."},
}
"""The description of each check, by table and then by name."""
EXAMPLES = 3


@dataclass(frozen=True)
class Check:
    table: str
    name: str
    passed: bool
    """Whether training may go ahead."""
    failures: list[str]
    result: str
    """`passed` or `failed`; or, for a `no_leak` that allows training without clearing the split, `leaks` or
    `not checked`."""
    warnings: list[str]
    """The details of `leaks` or `not checked`, and how far the splits share recordings."""


def some(names: Iterable[object]) -> str:
    """Return the first few names in sorted order, and how many more there are."""
    distinct = sorted(set(map(str, names)))
    more = len(distinct) - EXAMPLES
    return ", ".join(distinct[:EXAMPLES]) + (f" and {more:,} more" if more > 0 else "")
