"""Reading a file of scores against the workspace's clips."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from assets.study.workspace import Workspace
from operadata.common.tables import read_table
from reports.scores.imported import read_scores


def scores_in(path: Path, workspace: Workspace, datasets: Sequence[str]) -> pd.DataFrame:
    """A clip that extraction left out is known too. It is in no split, so its score is in no table."""
    clips = {}
    for name in datasets:
        both = [
            read_table(workspace.data(name) / f"{table}.parquet", ["clip_id", "path"]) for table in ("clips", "rejects")
        ]
        clips[name] = pd.concat(both).drop_duplicates("clip_id")
    return read_scores(path, clips)
