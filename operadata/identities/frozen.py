"""Frozen test sets. A file lists a protocol's test clips, and later splits must test exactly those."""

from pathlib import Path

import pandas as pd

from operadata import schemas
from operadata.common.errors import InputError
from operadata.common.spreadsheets import from_cell
from operadata.common.tables import read_table
from operadata.layouts.listing import examples
from operadata.layouts.table import read_header, read_rows

TEST_COLUMNS = ["fold", "clip_id", "label", "content"]
"""Two test sets are the same if they have the same rows of these columns."""
FROZEN_COLUMNS = ["dataset", *TEST_COLUMNS]
NOT_IN_FROZEN_SET = "it is not in the frozen test set"


def read_clips(path: Path) -> pd.DataFrame:
    """Returns the labels in a `clips.parquet`, with each clip's `content`: its file's hash and its passage."""
    parts = ["sha256", "member", "start_s", "end_s"]
    clips = read_table(path, ["clip_id", "label", "method", "identity", *parts])
    texts = clips[parts].astype(str).fillna("")
    return clips.drop(columns=parts).assign(content=texts["sha256"].str.cat(texts[parts[1:]], sep=":").str.rstrip(":"))


def tested_clips(splits: pd.DataFrame, clips: pd.DataFrame) -> pd.DataFrame:
    """Returns the `TEST_COLUMNS` of one protocol's test clips. `clips` comes from `read_clips`."""
    rows = splits.loc[splits["split"] == "test", ["fold", "clip_id"]].merge(clips, on="clip_id")
    return rows[TEST_COLUMNS].astype({"fold": int, "label": int})


def read_frozen(path: Path) -> pd.DataFrame:
    rows = []
    for line, row in read_rows(path, read_header(path, FROZEN_COLUMNS)):
        dataset, fold, clip_id, label, content = (from_cell(row.get(column, "")) for column in FROZEN_COLUMNS)
        if not (dataset and clip_id and fold.isdecimal() and label in ("0", "1")):
            raise InputError(
                f"{path}, line {line}: expected a dataset, a fold's number, a clip_id and a label of 0 or 1."
            )
        rows.append([dataset, int(fold), clip_id, int(label), content])
    return pd.DataFrame(rows, columns=FROZEN_COLUMNS)


def apply_frozen(
    path: Path, dataset: str, clips: pd.DataFrame, kept: pd.DataFrame, dropped: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Drops the test clips that the file does not list, and returns the dataset's new splits and dropped clips.

    A listed clip that is no longer tested as it was is an error. A dataset that the file does not name is not frozen.
    """
    frozen = read_frozen(path)
    frozen = frozen.loc[frozen["dataset"] == dataset, TEST_COLUMNS]
    if frozen.empty:
        return kept, dropped
    lost = frozen.merge(tested_clips(kept, clips), how="left_anti", on=TEST_COLUMNS)["clip_id"].unique()
    if len(lost):
        raise InputError(
            f"{path}: {len(lost):,} frozen test clips of {dataset} were removed, relabelled, replaced or moved "
            f"({examples(lost)}). Undo that, or delete their rows, or delete the file to unfreeze the test set."
        )
    key = ["fold", "clip_id"]
    extra = (kept["split"] == "test") & ~pd.MultiIndex.from_frame(kept[key]).isin(pd.MultiIndex.from_frame(frozen[key]))
    added = kept[extra].assign(reason=NOT_IN_FROZEN_SET)[schemas.DROPPED.names]
    return kept[~extra], pd.concat([dropped, added], ignore_index=True)
