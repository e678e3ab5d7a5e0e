"""Exports a dataset as image folders and CSV files, for people who do not use OperaBench."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from operadata.clips import REAL, SPLITS
from operadata.common.errors import InputError
from operadata.common.files import atomic_write
from operadata.common.progress import progress
from operadata.common.spreadsheets import csv_text
from operadata.common.tables import batches, read_table, shards
from operadata.publishing.hugging_face import write_hugging_face
from operadata.publishing.names import safe_name

UNNAMED_METHOD = "fake"
CLIP_COLUMNS = ["label", "method", "identity", "donor", "source"]
CROP_COLUMNS = ["clip_id", "frame_index", "time_s", "confidence", "face_size", "visible", "contrast", "sharpness"]
POINTS = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
EXPANDED_COLUMNS = {
    "box": ["x0", "y0", "x1", "y1"],
    "keypoints": [f"{point}_{axis}" for point in POINTS for axis in "xy"],
}
METADATA = [
    "file_name",
    *CLIP_COLUMNS,
    *CROP_COLUMNS,
    "samplings",
    *EXPANDED_COLUMNS["box"],
    *EXPANDED_COLUMNS["keypoints"],
    "mouth_hidden",
]
SPLIT_COLUMNS = ["clip_id", "images", "label", "method", "identity", "group", "leaks"]


def write_release(folder: Path, out: Path) -> str:
    """Write the release atomically to `out`, and return a one-line summary."""
    out = out.resolve()
    if not (folder / "README.md").is_file():
        raise InputError(f"{folder / 'README.md'} is missing. `operabench run` or `dvc pull` brings it back.")
    clips, splits = (read_table(folder / f"{table}.parquet") for table in ("clips", "splits"))
    clips["images"] = [f"images/{_class_folder(clip)}/{safe_name(clip.clip_id)}" for clip in clips.itertuples()]
    try:
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise InputError(f"{out} is not an empty folder. Name a new one.")
        if out.is_relative_to(folder.resolve()):
            raise InputError(f"{out} is inside the dataset's own folder. Name one outside it.")
        if out == Path.cwd():
            raise InputError(f"{out} is the current folder, which cannot be replaced. Name a new one.")
        with atomic_write(out) as partial:
            partial.mkdir()
            videos = _copy_videos(folder, clips, partial)
            for table in ("audio", "motion"):
                for shard in shards(folder / table):
                    _copy(shard, partial / table / shard.name)
            _write_csv(partial / "clips.csv", clips)
            _write_splits(splits.merge(clips), partial / "splits")
            images = _write_images(folder, clips, partial)
            header = write_hugging_face(folder, clips, splits, partial)
            (partial / "README.md").write_bytes(header.encode() + (folder / "README.md").read_bytes())
    except OSError as error:
        raise InputError(f"{out} could not be written: {error}.") from error
    return f"{images:,} images of {len(clips):,} clips, and {videos:,} videos, written to {out}"


def _class_folder(clip: Any) -> str:
    if clip.label == REAL:
        return "real"
    return UNNAMED_METHOD if pd.isna(clip.method) else safe_name(clip.method, "real", UNNAMED_METHOD)


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def _copy_videos(folder: Path, clips: pd.DataFrame, out: Path) -> int:
    """Copy the transcodes and forgeries to the paths in the column `built`, and return their count."""
    videos = sorted(set(clips["built"].dropna()))
    for video in videos:
        if Path(video).is_absolute() or ".." in Path(video).parts:
            raise InputError(f"{folder / 'clips.parquet'} names {video}, which is outside the dataset's folder.")
        if not (folder / video).is_file():
            raise InputError(f"{folder / video} is missing. `operabench run` or `dvc pull` brings it back.")
        _copy(folder / video, out / video)
    return len(videos)


def _write_splits(assignments: pd.DataFrame, out: Path) -> None:
    for (protocol, fold), rows in assignments.groupby(["protocol", "fold"]):
        for split in SPLITS:
            path = out / safe_name(protocol) / f"fold-{fold}" / f"{split}.csv"
            _write_csv(path, rows.loc[rows["split"] == split, SPLIT_COLUMNS])


def _write_images(folder: Path, clips: pd.DataFrame, out: Path) -> int:
    """Write every crop and `metadata.csv`, and return the number of crops."""
    count, header = 0, csv_text(METADATA, [])
    known = clips[["clip_id", "images", *CLIP_COLUMNS]]
    with (out / "metadata.csv").open("w", encoding="utf-8", newline="") as metadata:
        metadata.write(header)
        for batch in progress(batches(folder / "frames"), "releasing", "batch"):
            crops = batch.to_pandas().merge(known)
            if crops.empty:
                continue
            names = [f"{crop.images}/{crop.frame_index:06}.png" for crop in crops.itertuples()]
            for images in crops["images"].unique():
                (out / images).mkdir(parents=True, exist_ok=True)
            for name, image in zip(names, crops["image"], strict=True):
                (out / name).write_bytes(image)
            for column, parts in EXPANDED_COLUMNS.items():
                crops[parts] = np.array([np.full(len(parts), np.nan) if v is None else v for v in crops[column]], "f4")
            crops = crops.assign(file_name=names, samplings=crops["samplings"].map("; ".join))
            rows = _cells(crops.reindex(columns=METADATA))  # Version 0.1 stored no `mouth_hidden`.
            metadata.write(csv_text(METADATA, rows).removeprefix(header))
            count += len(crops)
    return count


def _write_csv(path: Path, table: pd.DataFrame) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(csv_text(list(table.columns), _cells(table)).encode())


def _cells(table: pd.DataFrame) -> Iterable[Sequence[Any]]:
    """Return CSV rows in which nulls are empty, and integer columns with nulls stay integers."""
    columns = (table[name].convert_dtypes() for name in table)
    return zip(*([None if pd.isna(value) else value for value in column] for column in columns), strict=True)
