"""Reads a file of imported scores, checking it against the workspace's clips."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from assets.study.workspace import Workspace
from operadata.common.tables import read_table
from reports.scores.imported import read_scores


def scores_in(path: Path, workspace: Workspace, datasets: Sequence[str]) -> pd.DataFrame:
    """Returns the file's rows. It may score clips that extraction rejected, though no table will use those scores."""
    clips = {}
    for name in datasets:
        files = (workspace.data(name) / f"{table}.parquet" for table in ("clips", "rejects"))
        clips[name] = pd.concat(read_table(file, ["clip_id", "path", "label"]) for file in files).drop_duplicates(
            "clip_id"
        )
    return read_scores(path, clips)
