"""Real crops for the benchmarks that train and score."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from benchmarks.common import HEADS, PACK, command
from detectors.data.crop_store import open_crops
from detectors.data.crops import Crops

FRAMES = 16


def extracted(folder: Path) -> Path:
    """The first four seconds of each talking head, real and Wav2Lip."""
    if not (folder / "heads").exists():
        clips = pd.read_csv(HEADS / "clips.csv").query("method != 'makeittalk'").drop(columns="source")
        (folder / "linked").symlink_to(HEADS)
        clips.assign(path="linked/" + clips["path"], start_s=0, end_s=4.4).to_csv(folder / "heads.csv", index=False)
        command(
            folder, "operabench", "extract", "heads.csv", "--out", "heads", "--face-models", PACK, "--frames", FRAMES
        )
    return folder / "heads"


@contextmanager
def halves(tables: Path) -> Iterator[tuple[Crops, Crops]]:
    """Six people, and the other four."""
    clips = pd.read_parquet(tables / "clips.parquet").assign(dataset="heads", group=lambda rows: rows["identity"])
    with open_crops({"heads": tables}, clips, f"{FRAMES} frames", tables.parent / "crops", windows=True) as crops:
        first = clips["group"] <= "p06"
        yield crops.of_clips(clips[first]), crops.of_clips(clips[~first])
