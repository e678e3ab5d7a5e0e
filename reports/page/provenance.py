"""Writes the lists of clips that the page loads when a number is clicked.

They are scripts, because a page that is opened from disk cannot fetch other files.
"""

import json

import pandas as pd

from reports.metrics.measuring import CLEAN
from reports.tables.base import VALIDATION

CLIP_COLUMNS = ["clip_id", "path", "sha256", "label", "method", "identity", "source", "donor"]
SCORE_COLUMNS = ["clip_id", "group", "seed", "fold", "score", "threshold", "crops"]
WORST_PER_CLASS = 4


def clips_script(dataset: str, clips: pd.DataFrame) -> str:
    return _script(f"clips-{dataset}", _as_json(clips[CLIP_COLUMNS]))


def scores_script(run: str, test: pd.DataFrame, validation: pd.DataFrame) -> str:
    """Returns a run's `clip_scores`, keyed by `dataset/condition` and `dataset/validation`."""
    entries = []
    for clips in (test, validation.assign(condition=VALIDATION)):
        for key, rows in clips.groupby(["dataset", "condition"], observed=True)[SCORE_COLUMNS]:
            entries.append(f"{json.dumps('/'.join(key))}:{_as_json(rows)}")
    return _script(f"scores-{run}", f"{{{','.join(entries)}}}")


def worst_errors(clips: pd.DataFrame) -> pd.DataFrame:
    """Returns, for each dataset and class, the clean clips that are furthest on the wrong side of the threshold."""
    rows = clips[clips["condition"] == CLEAN].dropna(subset=["score", "threshold"])
    rows = rows[(rows["score"] >= rows["threshold"]) != rows["label"]]
    rows = rows.assign(margin=(rows["score"] - rows["threshold"]).abs())
    rows = rows.sort_values("margin", ascending=False, kind="stable").drop_duplicates(["dataset", "clip_id"])
    worst = rows.groupby(["dataset", "label"], observed=True).head(WORST_PER_CLASS)
    return worst.astype(dict.fromkeys(worst.select_dtypes("category"), object))


def _as_json(rows: pd.DataFrame) -> str:
    """Returns a JSON object with an array for each column."""
    columns = (f'"{name}":{rows[name].to_json(orient="values", double_precision=8)}' for name in rows)
    return f"{{{','.join(columns)}}}"


def _script(name: str, value: str) -> str:
    return f"loaded[{json.dumps(name)}]={value};\n"
