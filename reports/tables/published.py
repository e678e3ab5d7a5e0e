"""The papers' own figures, and when one may stand beside ours."""

from functools import cache
from pathlib import Path

import pandas as pd

from reports.scores.results import Results

REAL_CLIPS = {"faceforensics": 1000, "celeb-df": 590, "wilddeepfake": 3805, "ffhq": 70_000}
ENOUGH = 0.9


def is_whole(layout: str | None, real_clips: int) -> bool:
    """Whether this is one of the papers' public datasets, and no small part of it."""
    return layout in REAL_CLIPS and real_clips >= ENOUGH * REAL_CLIPS[layout]


def beside(rows: pd.DataFrame, results: Results, paper: str, table: int) -> pd.DataFrame:
    """Adds `published_<metric>` for the rows, named by `row`, whose dataset and protocol are the paper's."""
    figures = _figures().query("paper == @paper and table == @table")
    layouts = [
        results.as_published.get((paper, *key), "") for key in zip(rows["protocol"], rows["dataset"], strict=True)
    ]
    wide = figures.pivot(index=["row", "layout"], columns="metric", values="value").add_prefix("published_")
    found = wide.reindex(pd.MultiIndex.from_arrays([rows["row"], layouts])).dropna(axis=1, how="all")
    return rows.join(found.set_axis(rows.index))


@cache
def _figures() -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_suffix(".csv"))
