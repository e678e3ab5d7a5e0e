"""Decides whether a run was trained on a dataset, from the run's `trained_on` text."""

import re
from collections.abc import Collection

from detectors.deploy.cards import training_datasets
from operadata.layouts.listing import name_key

UNKNOWN = ("", "not stated", "unknown")
ABBREVIATIONS = {
    "faceforensics": r"ff|ffpp|ffc\d+",
    "celebdf": r"cdf.*",
    "deeperforensics": r"dfo|df1.*",
    "wilddeepfake": r"wdf|dfw|wilddf",
    "fakeavceleb": r"favc|fakeav",
}
"""How papers shorten the names of public datasets."""


def was_trained_on(trained_on: str, dataset: str, layout: str, study_datasets: Collection[str]) -> bool | None:
    """Returns None if the training data is unknown.

    Our own runs list the study's datasets exactly. An import's text is typed freely, as in "FF++, opera", so any
    mention of the dataset's name or layout counts. A doubtful match keeps the run out of the cross-dataset table.
    """
    if name_key(trained_on) in UNKNOWN:
        return None
    listed = [name for stage in training_datasets(trained_on) for name in stage]
    if all(name in study_datasets for name in listed):
        return dataset in listed
    words = re.findall(r"[^\W_]+", name_key(trained_on))
    for name in filter(None, (re.sub(r"[\W_]", "", name_key(text)) for text in (dataset, layout))):
        short = ABBREVIATIONS.get(name, name)
        if name in "".join(words) or any(
            re.fullmatch(short, word) or (len(word) > 3 and word in name) for word in words
        ):
            return True
    return False
