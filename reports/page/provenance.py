"""What the page loads when a cell is followed. Each file is a script, since a page on disk may fetch nothing else."""

import json
from typing import Any

import pandas as pd

from reports.metrics.measuring import CLEAN

CLIP_COLUMNS = ["clip_id", "path", "sha256", "label", "method", "identity", "source", "donor"]
SCORE_COLUMNS = ["clip_id", "seed", "fold", "score", "threshold", "crops"]
WORST = 4


def clips_script(dataset: str, clips: pd.DataFrame) -> str:
    return _script(f"clips-{dataset}", _columns(clips[CLIP_COLUMNS]))


def scores_script(run: str, clips: pd.DataFrame) -> str:
    """From `clip_scores`. The columns of each dataset and condition stand apart."""
    parts = clips.groupby(["dataset", "condition"], observed=True)[SCORE_COLUMNS]
    body = ",".join(f"{json.dumps('/'.join(key))}:{_columns(rows)}" for key, rows in parts)
    return _script(f"scores-{run}", f"{{{body}}}")


def worst_errors(clips: pd.DataFrame) -> pd.DataFrame:
    """Of each dataset and class, the clean clips that lie furthest on the wrong side of their model's threshold."""
    rows = clips[clips["condition"] == CLEAN]
    rows = rows.assign(wrong_by=(rows["score"] - rows["threshold"]) * (1 - 2 * rows["label"])).query("wrong_by > 0")
    rows = rows.sort_values("wrong_by", ascending=False, kind="stable").drop_duplicates(["dataset", "clip_id"])
    worst = rows.groupby(["dataset", "label"], observed=True).head(WORST)
    return worst.astype(dict.fromkeys(worst.select_dtypes("category"), object))


def _columns(rows: pd.DataFrame) -> str:
    each = (f'"{name}":{rows[name].to_json(orient="values", double_precision=8)}' for name in rows)
    return f"{{{','.join(each)}}}"


def _script(name: str, body: Any) -> str:
    return f"loaded[{json.dumps(name)}]={body};\n"
