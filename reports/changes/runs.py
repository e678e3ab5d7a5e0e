"""Compares two versions of a run on the test clips that both scored."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from reports.metrics.measuring import CLEAN, TEXTS, VIDEO, clip_scores, measure
from reports.metrics.statistics import Estimate, compare

COMPARED = {"auc": "clip AUC", "balanced_accuracy": "balanced accuracy"}
CLIP = ["fold", "clip_id"]


def compare_scores(old: pd.DataFrame, new: pd.DataFrame, common: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Yields each metric before and after, and its change with a 95% interval that is paired over people.

    `old` and `new` hold one dataset's clean test scores, and `common` is `common_test_set`. Nothing is yielded if no
    fold has common clips of both classes, or if a version's scores are constant.
    """
    old, new = (scores.dropna(subset="score") for scores in (old, new))
    # Resamples are paired by a group's name, so both versions take the new groups.
    clips = common[CLIP].merge(old[CLIP].drop_duplicates()).merge(new[[*CLIP, "group"]].drop_duplicates(CLIP))
    before, after = (_estimate(scores.drop(columns="group").merge(clips, on=CLIP)) for scores in (old, new))
    if before and after:
        for metric, title in COMPARED.items():
            values = {"before": before.value(metric), "after": after.value(metric)}
            yield {"metric": title, "clips": clips["clip_id"].nunique()} | values | compare(after, before, metric)


def _estimate(scores: pd.DataFrame) -> Estimate | None:
    scores = scores.assign(method="").astype(dict.fromkeys(TEXTS, "category"))  # No row by method is needed.
    estimates = measure(scores, clip_scores(scores)).estimates
    return next((found for (_, *kind), found in estimates.items() if kind == [CLEAN, VIDEO]), None)
