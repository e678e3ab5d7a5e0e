"""Finds pairs of clips that are the same footage: one file, overlapping passages and one face."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from operadata.common.tables import read_table
from operadata.validation.loading import Dataset

FILE = ["sha256", "member"]


def duplicate_pairs(clips: pd.DataFrame, datasets: Mapping[str, Dataset]) -> pd.DataFrame:
    """Return one row per pair. The columns `one` and `other` hold index labels of `clips`."""
    spans = clips.fillna({"start_s": 0.0, "end_s": np.inf}).sort_values("start_s", kind="stable")
    pairs = [pair for _, passages in spans.groupby(FILE, dropna=False) for pair in _overlaps(passages)]
    tracks = _tracks(spans.loc[sorted({clip.Index for pair in pairs for clip in pair})], datasets)
    same = [(one.Index, other.Index) for one, other in pairs if _same_face(one, other, tracks)]
    return pd.DataFrame(same, columns=["one", "other"], dtype=int)


def _overlaps(passages: pd.DataFrame) -> Iterator[tuple[Any, Any]]:
    """Yield the pairs of passages that overlap in time. They must be sorted by their start."""
    unfinished: list[Any] = []
    for clip in passages.itertuples():
        unfinished = [earlier for earlier in unfinished if earlier.end_s > clip.start_s]
        yield from ((earlier, clip) for earlier in unfinished)
        unfinished.append(clip)


def _tracks(clips: pd.DataFrame, datasets: Mapping[str, Dataset]) -> dict[int, np.ndarray]:
    """Return each clip's face track, as rows of time in the user's file and box relative to the picture's size."""
    tracks = {}
    for name, own in clips.groupby("dataset"):
        if "frames" not in datasets[name].tables:
            continue
        wanted = [("clip_id", "in", own["clip_id"].dropna().tolist())]
        frames = read_table(datasets[name].folder / "frames", ["clip_id", "time_s", "box"], wanted).dropna()
        crops = dict(iter(frames[frames["box"].map(len) == 4].groupby("clip_id")))
        for clip in own.itertuples():
            if (seen := crops.get(clip.clip_id)) is not None:
                times = seen["time_s"] + (clip.start_s if pd.notna(clip.built) else 0)
                tracks[clip.Index] = np.column_stack([times, np.stack(seen["box"]) / ([clip.width, clip.height] * 2)])
    return tracks


def _same_face(one: Any, other: Any, tracks: Mapping[int, np.ndarray]) -> bool:
    """Return whether the boxes coincide at the two crops nearest in time. Without boxes, assume that they do."""
    if one.Index not in tracks or other.Index not in tracks:
        return True
    first, second = tracks[one.Index], tracks[other.Index]
    offsets = first[:, :1] - second[:, 0]
    gaps = np.abs(offsets)
    row, column = np.unravel_index(gaps.argmin(), gaps.shape)
    corners = [first[row, 1:], second[column, 1:]]
    boxes = np.stack(corners).reshape(2, 2, 2)
    centres, sides = boxes.mean(axis=1), np.ptp(boxes, axis=1).max(axis=0)
    apart = np.abs(centres[0] - centres[1])
    return not (apart > sides / 2).any()
