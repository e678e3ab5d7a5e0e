"""Times our training loop beside an eager float32 one with a DataLoader over PNG files, on the same module."""

from collections.abc import Iterator
from pathlib import Path

import torch
from sklearn.metrics import roc_auc_score

from benchmarks.common import afresh
from benchmarks.crops import extracted, halves
from benchmarks.plain_training import train_plainly
from detectors.engine.devices import choose_device
from detectors.engine.scoring import score_crops
from detectors.engine.training import fit
from detectors.recipe import Recipe, recipe_types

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
        detector, seconds = train_plainly(recipe, train, tables.parent, torch.device("cpu"))
        val = val.at_most(VALIDATION_CROPS)
        detector.normalise(val.reals())
        return recipe.epoch_size / seconds, roc_auc_score(val.rows["label"], score_crops(detector, val)["score"])


def _ours(recipe: Recipe, tables: Path) -> tuple[float, float]:
    with halves(tables) as (train, val):
        _, facts = fit(recipe, train, val.at_most(VALIDATION_CROPS), 0, choose_device("cpu"))
    assert recipe.epoch_size
    return recipe.epoch_size / facts["seconds"]["epochs"], facts["val_auc"]
