"""Real crops for the benchmarks that train and score, and the usual way of loading them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import torch

from benchmarks.common import HEADS, PACK, command
from detectors.data.batch import Batch
from detectors.data.crop_store import open_crops
from detectors.data.crops import Crops
from detectors.data.loading import ABSENT, PIECES
from detectors.data.perturbations import Change, applied, unchanged
from detectors.data.windows import Window, stacked
from detectors.recipe import Recipe
from operadata.media.images import to_png

FRAMES = 16
Sample = tuple[torch.Tensor, float, Window | None]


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


class Files(torch.utils.data.Dataset):
    """A PNG file per crop, once under each change. A sample is one crop, with its window if the detector reads one."""

    def __init__(self, crops: Crops, folder: Path, recipe: Recipe, changes: Sequence[Change] = (unchanged,)) -> None:
        self.rows, self.store, self.recipe = crops.rows.to_dict("records"), crops.store, recipe
        self.changes = changes
        self.paths = [folder / f"{number}.png" for number in range(len(crops))]
        for path, row in zip(self.paths, self.rows, strict=True):
            path.write_bytes(to_png(crops.store["image"].read(row["image_at"])))

    def __len__(self) -> int:
        return len(self.rows) * len(self.changes)

    def __getitem__(self, index: int) -> Sample:
        passes, index = divmod(index, len(self.rows))
        row, change, window = self.rows[index], self.changes[passes], None
        rng = np.random.default_rng(row["image_hash"])
        image = applied(change(rng), cv2.imread(str(self.paths[index]), cv2.IMREAD_COLOR_RGB), rng)
        image = cv2.resize(image, (self.recipe.size,) * 2, interpolation=cv2.INTER_AREA)
        if self.recipe.reads_windows:
            records = (None if row[f"{p}_at"] == ABSENT else self.store[p].read(row[f"{p}_at"]) for p in PIECES[1:])
            rng = np.random.default_rng(row["motion_hash"])
            window = Window.from_records(*records).perturbed(change(rng), rng, self.recipe.detector == "han-multimodal")
        return torch.from_numpy(image).permute(2, 0, 1).contiguous() / 255, row["label"], window


def collated(samples: Sequence[Sample]) -> Batch:
    images, labels, windows = zip(*samples, strict=True)
    pixels = torch.stack(images)
    return Batch(pixels, pixels, torch.tensor(labels).float(), stacked(windows))
