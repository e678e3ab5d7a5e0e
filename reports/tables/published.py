"""Adds the papers' published figures to a table, where this study uses the same data and protocol."""

from functools import cache
from pathlib import Path

import pandas as pd

from reports.scores.results import Results

REAL_CLIPS = {"faceforensics": 1000, "celeb-df": 590, "wilddeepfake": 3805, "ffhq": 70_000}
MIN_SHARE = 0.9


def is_complete(layout: str | None, real_clips: int) -> bool:
    """Returns whether this is one of the papers' public datasets, with nearly all its real clips."""
    return layout in REAL_CLIPS and real_clips >= MIN_SHARE * REAL_CLIPS[layout]


def with_published(rows: pd.DataFrame, results: Results, paper: str, table: int) -> pd.DataFrame:
    """Adds `published_<metric>` columns. A row gets the figures of the paper's row that has the same label."""
    keys = zip(rows["protocol"], rows["dataset"], strict=True)
    layouts = [results.as_published.get((paper, *key), "") for key in keys]
    if not any(layouts):
        return rows
    figures = _figures().query("paper == @paper and table == @table")
    wide = figures.pivot(index=["row", "layout"], columns="metric", values="value").add_prefix("published_")
    found = wide.reindex(pd.MultiIndex.from_arrays([rows["row"], layouts])).dropna(axis=1, how="all")
    return rows.join(found.set_axis(rows.index))


@cache
def _figures() -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_suffix(".csv"))
