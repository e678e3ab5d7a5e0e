"""Times our training loop beside an eager float32 one with a DataLoader over PNG files, on the same module."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch.utils.data import DataLoader

from benchmarks.common import afresh
from benchmarks.crops import Files, collated, extracted, halves
from detectors.base import implementation
from detectors.engine.devices import choose_device
from detectors.engine.scoring import score_crops
from detectors.engine.training import fit
from detectors.recipe import Recipe, recipe_types
from operadata.common.threads import cores

CASES = (
    {"detector": "han-visual", "size": 224, "batch": 32, "epoch_size": 192, "lr": 1e-3},
    {"detector": "sdda", "size": 256, "batch": 16, "epoch_size": 64, "statistics_crops": 16},
)
VALIDATION_CROPS = 48


def measure(folder: Path) -> Iterator[str]:
    for values in CASES:
        recipe = recipe_types()[values["detector"]].model_validate(values | {"epochs": 1, "choose_epoch": False})
        (plain, plain_auc), (ours, auc) = (afresh(side, recipe, extracted(folder)) for side in (_plain, _ours))
        yield (
            f"{recipe.detector} at {recipe.size} px, batch {recipe.batch}: {plain:.1f} images/s plain, "
            f"{ours:.1f} ours, {ours / plain:.2f}x; validation AUC {plain_auc:.3f} and {auc:.3f}"
        )


def _plain(recipe: Recipe, tables: Path) -> tuple[float, float]:
    with halves(tables) as (train, val):
        train, val = train.reals() if recipe.one_class else train, val.at_most(VALIDATION_CROPS)
        torch.manual_seed(0)
        detector: Any = implementation(recipe)(recipe)
        detector.load_pretrained()
        detector.prepare(train)
        # The same crops in the same order as our loop draws.
        rng = np.random.default_rng([0, 1])
        seed = int(rng.integers(2**31))
        order = detector.order(train, recipe.epoch_size, rng).tolist()
        files = Files(train, tables.parent, recipe)
        loader = DataLoader(
            files, recipe.batch, sampler=order, num_workers=cores(), collate_fn=collated, multiprocessing_context="fork"
        )
        optimizer = torch.optim.AdamW(detector.train().parameters(), recipe.lr, weight_decay=recipe.weight_decay)
        started, batches = time.perf_counter(), iter(loader)
        torch.manual_seed(seed)
        for step, batch in enumerate(batches):
            optimizer.param_groups[0]["lr"] = recipe.lr * detector.lr_factor(step / len(loader))
            optimizer.zero_grad()
            detector.loss(batch).backward()
            optimizer.step()
        seconds = time.perf_counter() - started
        detector.finish(train)
        return len(order) / seconds, roc_auc_score(val.rows["label"], score_crops(detector, val)["score"])


def _ours(recipe: Recipe, tables: Path) -> tuple[float, float]:
    with halves(tables) as (train, val):
        _, facts = fit(recipe, train, val.at_most(VALIDATION_CROPS), 0, choose_device("cpu"))
    assert recipe.epoch_size
    return recipe.epoch_size / facts["seconds"]["epochs"], facts["val_auc"]
