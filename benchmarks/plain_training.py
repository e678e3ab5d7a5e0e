"""The usual way to load crops and to train: a DataLoader over PNG files, and an eager float32 loop."""

import time
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader

from detectors.base import Detector, implementation
from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.data.loading import ABSENT, PIECES
from detectors.data.perturbations import Change, applied, unchanged
from detectors.data.windows import Window, stacked
from detectors.recipe import Recipe
from operadata.common.threads import cores
from operadata.media.images import to_png

Sample = tuple[torch.Tensor, float, Window | None]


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


def train_plainly(recipe: Recipe, train: Crops, folder: Path, device: torch.device) -> tuple[Detector, float]:
    """Trains one epoch on the crops that `fit` would draw, and returns the detector and the loop's seconds."""
    train = train.reals() if recipe.one_class else train
    torch.manual_seed(0)
    detector: Any = implementation(recipe)(recipe).to(device)
    detector.load_pretrained()
    detector.prepare(train)
    rng = np.random.default_rng([0, 1])
    seed = int(rng.integers(2**31))
    loader = DataLoader(
        Files(train, folder, recipe),
        recipe.batch,
        sampler=detector.order(train, recipe.epoch_size, rng).tolist(),
        num_workers=cores(),
        collate_fn=lambda samples: attrgetter("images", "labels")(collated(samples)),
        pin_memory=device.type == "cuda",
        multiprocessing_context="fork",
    )
    optimizer = torch.optim.AdamW(detector.train().parameters(), recipe.lr, weight_decay=recipe.weight_decay)
    started, batches = time.perf_counter(), iter(loader)
    torch.manual_seed(seed)
    for step, (images, labels) in enumerate(batches):
        optimizer.param_groups[0]["lr"] = recipe.lr * detector.lr_factor(step / len(loader))
        optimizer.zero_grad()
        loss = detector.loss(Batch(images, images, labels).to(device))
        loss.backward()
        optimizer.step()
    loss.item()  # This waits for the GPU.
    seconds = time.perf_counter() - started
    detector.finish(train)
    return detector, seconds
