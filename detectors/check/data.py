"""Generated crops and windows, on which any detector can be trained without footage."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import pandas as pd

from detectors.data.crop_store import stored_crops
from detectors.data.crops import Crops
from operadata.clips import REAL
from operadata.faces.geometry import CROP_SIZE
from operadata.media.images import to_png
from operadata.schemas import FACE_PIXELS, MEL_BANDS, MEL_FRAMES, MOTION_FEATURES, MOTION_FRAMES

PEOPLE = {"train": 4, "val": 3, "test": 3}
CROPS_PER_CLIP = 3
SAMPLING = "generated"


@dataclass(frozen=True)
class Splits:
    train: Crops
    val: Crops
    test: Crops


@contextmanager
def generated_splits() -> Iterator[Splits]:
    """Yields the same splits every time. Each person has a real clip and a fake, each with one window."""
    clips = pd.DataFrame(
        {"split": split, "group": f"{split}-{person}", "label": label}
        for split, people in PEOPLE.items()
        for person in range(people)
        for label in (0, 1)
    )
    clips["dataset"], clips["clip_id"] = "generated", clips["group"] + "-" + clips["label"].astype(str)
    clips["source"] = (clips["group"] + "-0").where(clips["label"] != REAL)
    tables = [
        _clip(number, clip_id, label) for number, (clip_id, label) in enumerate(clips[["clip_id", "label"]].values)
    ]

    def read(table: str, columns: Sequence[str]) -> list[list[Any]]:
        return [[row[name] for name in ("clip_id", *columns)] for clip in tables for row in clip[table]]

    with stored_crops({"generated": read}, SAMPLING, None, windows=True) as crops:
        yield Splits(**{split: crops.of_clips(clips[clips["split"] == split]) for split in PEOPLE})


def _clip(number: int, clip_id: str, label: int) -> dict[str, list[dict[str, Any]]]:
    """Returns one clip's rows of `frames`, `motion` and `audio`. Every third clip is shorter than its window."""
    rng = np.random.default_rng(number)
    length = 0.6 if number % 3 == 2 else 1
    seen, heard = (np.arange(count) < length * count for count in (MOTION_FRAMES, MEL_FRAMES))
    faces = _moving_pattern(rng, MOTION_FRAMES, FACE_PIXELS, label)[..., 0]
    features = rng.normal(size=(MOTION_FRAMES, MOTION_FEATURES))
    window = {"clip_id": clip_id, "start_s": 0.0}
    return {
        "frames": [
            {"clip_id": clip_id, "frame_index": i, "time_s": i / 5, "samplings": [SAMPLING], "image": to_png(image)}
            for i, image in enumerate(_moving_pattern(rng, CROPS_PER_CLIP, CROP_SIZE, label))
        ],
        "motion": [window | {"features": features, "mask": seen, "faces": to_png(np.concatenate(faces))}],
        "audio": [window | {"log_mel": rng.normal(size=(MEL_BANDS, MEL_FRAMES)), "mask": heard}],
    }


def _moving_pattern(rng: np.random.Generator, frames: int, side: int, label: int) -> np.ndarray:
    """Returns (frames, side, side, 3) pixels of a smooth pattern with grain. A fake's lower half has no grain."""
    coarse = rng.uniform(60, 190, (12, 12, 3)) + rng.normal(0, 10, (frames, 12, 12, 3))
    smooth = np.stack([cv2.resize(frame, (side, side)) for frame in coarse])
    grain = rng.integers(-8, 9, (frames, side, side, 1))
    if label != REAL:
        grain[:, side // 2 :] = 0
    return (smooth + grain).clip(0, 255).astype(np.uint8)
