"""Scores made elsewhere: reading their CSV, and setting them against a protocol's splits."""

import math
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from detectors.engine.thresholds import fit_threshold
from operadata.clips import normalised_path
from operadata.common.errors import InputError
from operadata.common.spreadsheets import from_cell
from operadata.layouts.listing import examples
from operadata.layouts.table import find_header, read_header, read_rows
from reports.metrics.measuring import CLEAN

COLUMNS = ["dataset", "clip_id", "frame_index", "seed", "fold", "score", "threshold"]
WHOLE = ("frame_index", "seed", "fold")


def read_scores(path: Path, clips: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """With `COLUMNS`. `clips` holds each dataset's `clip_id` and `path`, and a row may name its clip by either."""
    read_header(path, ["score"])
    header = (
        find_header(path, ["clip_id", "score"])
        or find_header(path, ["path", "score"])
        or read_header(path, ["clip_id", "score"])
    )
    key = "clip_id" if "clip_id" in header.columns else "path"
    owners: dict[str, list[tuple[str, str]]] = {}
    respelt: dict[str, list[tuple[str, str]]] = {}
    for dataset, listed in clips.items():
        for name, clip_id in zip(listed[key], listed["clip_id"], strict=True):
            owners.setdefault(name, []).append((dataset, clip_id))
            respelt.setdefault(normalised_path(name), []).append((dataset, clip_id))
    rows, unknown = [], []
    for line, row in read_rows(path, header):
        where, name = f"{path}, line {line}", from_cell(row.get(key, ""))
        named = owners.get(name) or respelt.get(normalised_path(name), [])
        found = [owner for owner in named if row.get("dataset", owner[0]) == owner[0]]
        if len(found) > 1:
            raise InputError(
                f"{where}: {name} names several clips. Give `dataset` and `clip_id` columns, or --dataset."
            )
        if row.get("condition", CLEAN) != CLEAN:
            raise InputError(f"{where}: only scores of clean clips can be imported, and this is {row['condition']!r}.")
        if found:
            rows.append((*found[0], *(_number(row, column, where) for column in COLUMNS[2:])))
        else:
            unknown.append(name or f"(none, on line {line})")
    if unknown:
        raise InputError(f"{path}: {len(set(unknown))} clips are not in {' or '.join(clips)}: {examples(unknown)}.")
    scores = pd.DataFrame(rows, columns=COLUMNS).astype(
        dict.fromkeys(WHOLE, "Int32") | {"score": float, "threshold": float}
    )
    if scores["score"].isna().all():
        raise InputError(f"{path} holds no score.")
    if (twice := scores.duplicated(COLUMNS[:5])).any():
        names = examples(scores["clip_id"][twice])
        raise InputError(
            f"{path} scores a clip twice: {names}. Tell the rows apart by `frame_index`, `seed` or `fold`."
        )
    for column in (*WHOLE, "threshold"):
        if scores[column].notna().any() and scores[column].isna().any():
            raise InputError(f"{path}: `{column}` is filled in some rows and empty in others.")
    return scores


def placed(scores: pd.DataFrame, splits: pd.DataFrame) -> pd.DataFrame:
    """One row per score and fold in which its clip is validated or tested. A test clip with no score gets a null one.

    Without a `threshold` column, each fold's comes from the scores of its validation clips, if there are any.
    """
    scores = scores.assign(seed=scores["seed"].fillna(0))
    scores = scores.drop(columns="fold") if scores["fold"].isna().all() else scores
    wanted = splits[splits["split"] != "train"].merge(scores[["seed"]].drop_duplicates(), "cross")
    rows = wanted.merge(scores, "left")
    rows = rows[(rows["split"] == "test") | rows["score"].notna()].reset_index(drop=True)
    if scores["threshold"].isna().all():
        for _, model in rows.groupby(["seed", "fold"]):
            val = model[model["split"] == "val"]
            if (val["label"] == 0).any():
                threshold, _ = fit_threshold(val["score"].to_numpy(), val["label"].to_numpy(int), one_class=False)
                rows.loc[model.index, "threshold"] = threshold
    return rows


def missing(rows: pd.DataFrame) -> list[str]:
    """The test clips that have no score, of the rows that are `placed`."""
    scored = rows[rows["split"] == "test"].groupby(["dataset", "clip_id", "seed", "fold"])["score"].count()
    return list(dict.fromkeys(scored[scored == 0].index.get_level_values("clip_id")))


def _number(row: Mapping[str, str], column: str, where: str) -> float:
    """A decimal comma is a point. NaN stands for an empty cell."""
    try:
        value = float(row.get(column, "nan").replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.inf
    if math.isinf(value) or (
        column in WHOLE and not math.isnan(value) and not (value.is_integer() and 0 <= value < 2**31)
    ):
        raise InputError(
            f"{where}: `{column}` is {row[column]!r}, which is not a {'whole ' * (column in WHOLE)}number."
        )
    return value
