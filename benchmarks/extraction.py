"""`operabench extract` beside `plain_extraction`. Both are timed as commands, with their start."""

from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd

from benchmarks.common import PACK, command, copies, filmed

# width, height, seconds, clips
CASES = (
    (256, 256, 3, 16),
    (256, 256, 20, 16),
    (854, 480, 3, 16),
    (854, 480, 20, 12),
    (1920, 1080, 3, 12),
    (1920, 1080, 10, 8),
)


def measure(folder: Path) -> Iterator[str]:
    ratios = []
    for width, height, seconds, count in CASES:
        clips = copies(filmed(folder, width, height, seconds), count)
        plain, ours = _both(clips, ["crops"], ["--only", "frames"])
        found = pd.read_parquet(f"{clips}-ours/frames").query("clip_id == '0.mp4'")
        gaps = np.stack(found["keypoints"]).reshape(-1, 5, 2) - np.load(f"{clips}-plain/0-keypoints.npy")
        apart = np.linalg.norm(gaps, axis=2).mean(1) / [box[2] - box[0] for box in found["box"]]
        ratios.append(plain / ours)
        yield (
            f"32 crops of {count} clips, {height}p, {seconds} s: {plain:.1f} s plain, {ours:.1f} s ours, "
            f"{plain / ours:.2f}x; keypoints {apart.mean():.1%} of the face's width apart, at most {apart.max():.1%}"
        )
    yield f"geometric mean {geometric_mean(ratios):.2f}x, least {min(ratios):.2f}x"
    plain, ours = _both(copies(filmed(folder, 854, 480, 3), 5), ["crops", "audio", "motion"], [])
    yield f"frames, audio and motion of 5 clips, 480p, 3 s: {plain:.1f} s plain, {ours:.1f} s ours, {plain / ours:.2f}x"


def _both(clips: Path, passes: list[str], options: list[str]) -> tuple[float, float]:
    plain = command(clips.parent, "benchmarks.plain_extraction", PACK, clips, f"{clips}-plain", *passes)
    ours = command(
        clips.parent,
        "operabench",
        "extract",
        *clips.iterdir(),
        "--out",
        f"{clips}-ours",
        "--face-models",
        PACK,
        *options,
    )
    return plain[0], ours[0]
