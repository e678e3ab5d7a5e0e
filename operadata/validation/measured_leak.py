"""Puts a split's leaks and recording overlap into words, for the terminal, the card and Data Docs."""

import pandas as pd

from operadata.clips import SPLITS
from operadata.validation.checks import LEAKS, NOT_CHECKED, PASSED


def describe_leak(leaks: pd.Series) -> str:
    """Return how many of these clips leak. A null is a clip whose face was not compared, and never counts as clean."""
    total, leaking, unchecked = len(leaks), int(leaks.dropna().sum()), int(leaks.isna().sum())
    if not total:
        return "no clips"
    if unchecked and not leaking:
        share = "" if unchecked == total else f" for {unchecked:,} of {total:,}"
        return f"{NOT_CHECKED}{share} (faces were not compared)"
    measured = f"{leaking:,} of {total:,} ({leaking / total:.1%})"
    return f"{measured}, and {unchecked:,} {NOT_CHECKED}" if unchecked else measured


def recording_overlaps(splits: pd.DataFrame) -> list[str]:
    """Return a sentence for each validation or test set that shares recordings with an earlier split."""
    # Tables from 0.1.0 lack the column.
    splits = splits.reindex(columns=["protocol", "split", "shared_recording"]).dropna()
    return [
        f"Protocol {protocol}, recording overlap in {split}: {describe_leak(own)} clips are from a recording that is "
        "also in an earlier split."
        for (protocol, split), own in splits.groupby(["protocol", "split"])["shared_recording"]
        if own.any()
    ]


def leak_result(splits: pd.DataFrame) -> tuple[str, list[str]]:
    """Return `passed`, `leaks` or `not checked`, and a sentence for each validation or test set that is not clean."""
    held_out = splits[splits["split"].isin(SPLITS[1:])]
    warnings = [
        f"Protocol {protocol}, leak in {split}: {describe_leak(leaks)}."
        for (protocol, split), leaks in held_out.groupby(["protocol", "split"])["leaks"]
        if leaks.isna().any() or leaks.any()
    ]
    result = LEAKS if held_out["leaks"].dropna().any() else NOT_CHECKED if warnings else PASSED
    return result, warnings + recording_overlaps(held_out)
