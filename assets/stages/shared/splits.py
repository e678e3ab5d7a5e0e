"""Reading a protocol's splits, for training and scoring."""

from collections.abc import Iterable

import pandas as pd

from assets.study.workspace import Workspace
from operadata.common.tables import read_table


def read_splits(workspace: Workspace, protocol: str, datasets: Iterable[str]) -> pd.DataFrame:
    """Returns one row per clip and fold, with `dataset`, `label`, `method`, `source` and the columns of `splits`."""
    parts = []
    for dataset in datasets:
        folder = workspace.data(dataset)
        splits = read_table(folder / "splits.parquet", filters=[("protocol", "==", protocol)])
        clips = read_table(folder / "clips.parquet", ["clip_id", "label", "method", "source"])
        parts.append(splits.merge(clips, on="clip_id").assign(dataset=dataset))
    return pd.concat(parts, ignore_index=True)
