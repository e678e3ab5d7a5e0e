"""Reads a CSV of scores that were made elsewhere, and joins it to a protocol's splits."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import partial
from pathlib import Path

import pandas as pd

from detectors.engine.thresholds import fit_threshold
from operadata.clips import normalised_path
from operadata.common.errors import InputError
from operadata.common.progress import say
from operadata.common.spreadsheets import from_cell
from operadata.layouts import cells
from operadata.layouts.listing import examples
from operadata.layouts.table import Header, find_header, read_header, read_rows
from reports.metrics.measuring import CLEAN

INTEGERS = ("frame_index", "seed", "fold")
NUMBERS = (*INTEGERS, "score", "threshold")
KEY = ["dataset", "clip_id", *INTEGERS]
COLUMNS = ["dataset", "clip_id", *NUMBERS, "split"]
KNOWN = (*COLUMNS, "path", "label", "condition")
type Clip = tuple[str, str, int]
"""A clip's dataset, `clip_id` and label."""


def read_scores(path: Path, clips: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Returns the file's rows with `COLUMNS`. `clips` holds each dataset's `clip_id`, `path` and `label`."""
    header = _checked_header(path)
    key = "clip_id" if "clip_id" in header.columns else "path"
    find = _clip_finder(clips, key)
    comma = cells.uses_decimal_comma(row[name] for _, row in read_rows(path, header) for name in NUMBERS if name in row)
    readers: dict[str, Callable[[str], float | str]] = dict.fromkeys(INTEGERS, partial(_integer, comma=comma))
    readers |= dict.fromkeys(("score", "threshold"), partial(cells.number, decimal_comma=comma))
    readers |= {"split": cells.split, "label": cells.label}
    rows, unknown = [], []
    for line, row in read_rows(path, header):
        where, name = f"{path}, line {line}", from_cell(row.get(key, ""))
        found = [clip for clip in find(name) if row.get("dataset", clip[0]) == clip[0]]
        if len(found) > 1:
            raise InputError(
                f"{where}: {name} names several clips. Give `dataset` and `clip_id` columns, or --dataset."
            )
        if row.get("condition", CLEAN) != CLEAN:
            raise InputError(f"{where}: only scores of clean clips can be imported, and this is {row['condition']!r}.")
        if found:
            rows.append((*found[0], *(_value(row, column, read, where) for column, read in readers.items())))
        else:
            unknown.append(name or f"(none, on line {line})")
    if unknown:
        raise InputError(
            f"{path}: {len(set(unknown))} clips are not in {' or '.join(clips)}: {examples(set(unknown))}."
        )
    scores = pd.DataFrame(rows, columns=["dataset", "clip_id", "our_label", *readers])
    scores = scores.astype(dict.fromkeys(INTEGERS, "Int32") | {"score": float, "threshold": float, "split": object})
    _check_rows(path, scores)
    return scores[COLUMNS]


def join_to_splits(scores: pd.DataFrame, splits: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Returns one row per score and fold in which its clip is validated or tested.

    A test clip with no score gets a row with a null one. Without a `threshold` column, each fold's threshold is fitted
    on its validation clips, if they have scores.
    """
    scores = scores.assign(seed=scores["seed"].fillna(0)).rename(columns={"split": "their_split"})
    if scores["fold"].isna().all():
        scores = scores.drop(columns="fold")
    else:
        _check_folds(path, scores, splits)
    wanted = splits[splits["split"] != "train"].merge(scores[["seed"]].drop_duplicates(), "cross")
    rows = wanted.merge(scores, "left")
    rows = rows[(rows["split"] == "test") | rows["score"].notna()].reset_index(drop=True)
    # We cannot see what the model was trained on, so a leak can be found but never ruled out.
    leaks = rows["leaks"].astype("boolean").fillna(False) | (rows.pop("their_split") == "train")
    rows["leaks"] = leaks.where(leaks)
    if scores["threshold"].isna().all():
        for _, model in rows.groupby(["seed", "fold"]):
            val = model[model["split"] == "val"]
            if (val["label"] == 0).any():
                clips = val.groupby(["dataset", "clip_id"]).ngroup().to_numpy()
                threshold, _ = fit_threshold(val["score"].to_numpy(), val["label"].to_numpy(int), clips=clips)
                rows.loc[model.index, "threshold"] = math.nan if threshold is None else threshold
    return rows


def unscored_clips(rows: pd.DataFrame) -> list[str]:
    """Returns the test clips that have no score, from the result of `join_to_splits`."""
    scored = rows[rows["split"] == "test"].groupby(["dataset", "clip_id", "seed", "fold"])["score"].count()
    return list(dict.fromkeys(scored[scored == 0].index.get_level_values("clip_id")))


def _checked_header(path: Path) -> Header:
    """Returns the header. A misspelt column is an error, and other unknown columns are reported."""
    read_header(path, ["score"])
    header = find_header(path, ["path", "score"]) or read_header(path, ["clip_id", "score"])
    unused = [name for name in header.columns if name and name not in KNOWN]
    absent = [name for name in KNOWN if name not in header.columns]
    for name in unused:
        if meant := get_close_matches(name, absent, 1, cutoff=0.8):
            raise InputError(f"{path}: there is a column `{name}`. Rename it to `{meant[0]}`, or delete it.")
    if unused:
        say(f"{path}: these columns are not used: {', '.join(unused)}")
    return header


def _clip_finder(clips: Mapping[str, pd.DataFrame], key: str) -> Callable[[str], list[Clip]]:
    """Returns a function that finds clips by their exact name or, failing that, by another spelling of the path."""
    exact, normalised = defaultdict(list), defaultdict(list)
    for dataset, listed in clips.items():
        for name, clip_id, label in zip(listed[key], listed["clip_id"], listed["label"], strict=True):
            exact[name].append((dataset, clip_id, label))
            normalised[normalised_path(name)].append((dataset, clip_id, label))
    return lambda name: exact.get(name) or normalised.get(normalised_path(name), [])


def _value(row: Mapping[str, str], column: str, read: Callable[[str], float | str], where: str) -> float | str | None:
    if column not in row or row[column] in cells.BLANKS:
        return None
    try:
        return read(row[column])
    except ValueError as error:
        raise InputError(f"{where}: `{column}` {row[column]!r} {error}.") from error


def _integer(cell: str, comma: bool) -> float:
    value = cells.number(cell, comma)
    if not (value.is_integer() and 0 <= value < 2**31):
        raise ValueError("is not a whole number from 0")
    return value


def _check_rows(path: Path, scores: pd.DataFrame) -> None:
    if scores["score"].isna().all():
        raise InputError(f"{path} holds no score.")
    if (twice := scores.duplicated(KEY)).any():
        repeated = examples(set(scores["clip_id"][twice]))
        raise InputError(
            f"{path} scores a clip twice: {repeated}. Tell the rows apart by `frame_index`, `seed` or `fold`."
        )
    for column in (*INTEGERS, "threshold"):
        if scores[column].notna().any() and scores[column].isna().any():
            raise InputError(f"{path}: `{column}` is filled in some rows and empty in others.")
    labelled = scores.dropna(subset="label")
    if (differs := labelled["label"] != labelled["our_label"]).any():
        names = set(labelled["clip_id"][differs])
        advice = "Check that the scores are for these clips."
        if differs.all():
            advice = "Here 1 means fake. If your scores are also higher for real clips, reverse both columns."
        raise InputError(f"{path}: `label` contradicts the dataset for {len(names)} clips: {examples(names)}. {advice}")


def _check_folds(path: Path, scores: pd.DataFrame, splits: pd.DataFrame) -> None:
    """Refuses folds that are not the protocol's. Most of their scores would otherwise be dropped as training clips."""
    ours, theirs = sorted(set(splits["fold"])), sorted(set(scores["fold"]))
    advice = "Use the folds in `splits.parquet`, which are numbered from 0, or leave out the `fold` column."
    if not set(theirs) <= set(ours):
        theirs_text, ours_text = (", ".join(map(str, folds)) for folds in (theirs, ours))
        raise InputError(f"{path} has the folds {theirs_text}, and the protocol has {ours_text}. {advice}")
    scored = scores[["dataset", "clip_id", "fold"]].drop_duplicates()
    listed = splits.merge(scored[["dataset", "clip_id"]].drop_duplicates())
    for fold, rows in listed.merge(scored, "left", indicator=True).groupby("fold"):
        train, test = (rows.loc[rows["split"] == split, "_merge"].eq("both").mean() for split in ("train", "test"))
        if train > 0 and test < 0.9:
            shares = f"{train:.0%} of the protocol's training clips and only {test:.0%} of its test clips"
            raise InputError(f"{path}: fold {fold} scores {shares}. {advice}")
