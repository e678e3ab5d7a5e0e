"""The range of picture quality that a model has met, and whether a face lies outside it."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

QUALITY = ["face_size", "sharpness", "contrast"]
"""The columns of `frames` that are compared. A clip counts by its median crop."""
OUTLIERS = 0.01
"""The share of clips at each end that the range leaves out."""
Ranges = Mapping[str, Sequence[float]]
"""The lowest and highest value of each measure."""
LIMITS = (
    ("face_size", 1 / 1.5, "smaller"),
    ("sharpness", 1 / 2, "more blurred"),
    ("sharpness", 2, "sharper or noisier"),
    ("contrast", 1 / 1.5, "darker or flatter"),
)
"""A measure, the factor by which it may pass the range's end, and what a face is beyond that."""


def quality_ranges(crops: pd.DataFrame) -> dict[str, list[float]]:
    """Returns the ranges of the clips in a table with `dataset`, `clip_id` and the columns of `QUALITY`."""
    clips = crops.groupby(["dataset", "clip_id"])[QUALITY].median()
    ends = clips.quantile([OUTLIERS, 1 - OUTLIERS], interpolation="nearest")
    return {name: [float(f"{end:.4g}") for end in ends[name]] for name in QUALITY}


def unfamiliar_quality(crops: pd.DataFrame, ranges: Sequence[Ranges]) -> Iterator[str]:
    """Yields each way in which one person's crops are unlike the footage of all the models that have `ranges`."""
    for name, factor, words in LIMITS if ranges else ():
        low, high = min(each[name][0] for each in ranges), max(each[name][1] for each in ranges)
        value = crops[name].median()
        if value < low * factor if factor < 1 else value > high * factor:
            measured = f"{name.replace('_', ' ')} {value:.0f}, against {low:.0f} to {high:.0f}"
            yield f"the face is much {words} than those that the model was trained on ({measured})"
