"""Our training loop beside a DataLoader over PNG files, both feeding 256 px crops to a model that does nothing.

Speeds are in crops per second of CPU time, summed over threads, so they are speeds per core. Both sides read from the
page cache, and both end with float32 tensors. On a GPU, our conversion to float32 does not use the CPU.
"""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from benchmarks.common import afresh
from benchmarks.crops import extracted, halves
from benchmarks.plain_training import Files, collated
from detectors.base import Detector
from detectors.data.batch import Batch
from detectors.engine.devices import choose_device
from detectors.engine.training import fit
from detectors.recipe import Recipe
from operadata.common.threads import limit_threads

BATCH, UPDATES, PLAIN_UPDATES = 32, 600, 60


class Idle(Recipe):
    implementation = "benchmarks.loading:IdleDetector"
    supervision = "true fakes"


class IdleDetector(Detector[Idle]):
    def __init__(self, recipe: Idle) -> None:
        super().__init__(recipe)
        self.weight = nn.Parameter(torch.ones(()))

    def loss(self, batch: Batch) -> Tensor:
        return self.weight * batch.images[0, 0, 0, 0]

    def score(self, batch: Batch) -> dict[str, Tensor]:
        return {"score": batch.images[:, 0, 0, 0].clone()}


def measure(folder: Path) -> Iterator[str]:
    plain, ours = afresh(_both, extracted(folder))
    yield f"256 px, batch {BATCH}: {plain:.0f} crops/s a core plain, {ours:.0f} ours, {ours / plain:.1f}x"


def _both(tables: Path) -> tuple[float, float]:
    limit_threads(1)
    device = choose_device("cpu")
    recipe = Idle(detector="idle", batch=BATCH, updates=UPDATES, validations=1)
    with halves(tables) as (train, val):
        order = np.random.default_rng(0).integers(len(train), size=PLAIN_UPDATES * BATCH).tolist()
        loader = DataLoader(Files(train, tables.parent, recipe), BATCH, sampler=order, collate_fn=collated)
        val = val.per_class(4)
        fit(recipe.model_copy(update={"updates": 1}), train, val, 0, device)  # Imports what training needs.
        plain_s = _cpu_seconds(lambda: sum(1 for _ in loader))
        our_s = _cpu_seconds(lambda: fit(recipe, train, val, 0, device))
    return len(order) / plain_s, UPDATES * BATCH / our_s


def _cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started
