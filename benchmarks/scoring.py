"""Scores one recipe of each of the quick study's detectors under each perturbation, beside an eager pass for each.

The weights are untrained, and converting a network is not timed. Our pass is also timed with three models, as for a
run with three seeds. The plain way shares nothing between models, so its time for three is taken as three times one.
"""

from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader

from assets.study.params_file import check_study, read_params
from benchmarks.common import afresh, timed
from benchmarks.crops import extracted, halves
from benchmarks.plain_training import Files, collated
from detectors.base import Detector, implementation
from detectors.data.conditions import CLEAN, Condition
from detectors.data.crops import Crops
from detectors.data.perturbations import FAMILIES, change_for
from detectors.engine.devices import choose_device
from detectors.engine.onnx_runtime import accelerate
from detectors.engine.scoring import score_crops, score_together
from detectors.recipe import Recipe
from operabench.commands.init import TEMPLATES
from operadata.common.threads import cores

CONDITIONS = (CLEAN, *(Condition(family, 3) for family in FAMILIES))
CROPS, BATCH, SEEDS = 64, 32, 3


def measure(folder: Path) -> Iterator[str]:
    recipes = check_study(read_params(TEMPLATES / "quick.yaml"), TEMPLATES).recipes
    chosen = list({recipe.detector: recipe for recipe in reversed(recipes.values())}.values())[::-1]
    (plain, expected), (ours, found) = (afresh(_all, chosen, extracted(folder), fast) for fast in (False, True))
    yield ", ".join(
        f"{recipe.detector} {before:.1f} to {after:.1f} s"
        for recipe, before, after in zip(chosen, plain, ours, strict=True)
    )
    difference = (np.abs(found - expected) / np.maximum(1, np.abs(expected))).max()
    yield f"{len(chosen)} detectors, {len(CONDITIONS)} conditions, {CROPS} crops; scores agree within {difference:.0e}"
    yield _compared("one model each", plain, ours)
    yield _compared(f"{SEEDS} models each", SEEDS * plain, afresh(_all, chosen, extracted(folder), True, SEEDS)[0])


def _compared(what: str, plain: np.ndarray, ours: np.ndarray) -> str:
    ratios = plain / ours
    return (
        f"{what}: {plain.sum():.1f} s plain, {ours.sum():.1f} s ours, {plain.sum() / ours.sum():.2f}x; "
        f"by detector {ratios.min():.1f} to {ratios.max():.1f}x, geometric mean {geometric_mean(ratios):.2f}x"
    )


def _all(recipes: list[Recipe], tables: Path, fast: bool, models: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Returns each detector's seconds, and its scores by condition."""
    results = []
    with halves(tables) as (train, val):
        crops = val.where(val.rows.index < CROPS)
        for recipe in recipes:
            torch.manual_seed(0)
            np.random.seed(0)
            detector: Any = implementation(recipe)(recipe)
            if recipe.detector in ("patchcore", "han-multimodal"):
                detector.prepare(train.at_most(24))
            if fast:
                detector = accelerate(detector.to(choose_device("cpu"), memory_format=torch.channels_last))
            score_crops(detector, crops.at_most(2))
            files = Files(crops, tables.parent, recipe, [change_for(condition) for condition in CONDITIONS])
            results.append(timed(_ours, [detector] * models, crops) if fast else timed(_plain, detector, files))
    seconds, scores = zip(*results, strict=True)
    return np.array(seconds), np.array(scores)


def _ours(detectors: list[Detector], crops: Crops) -> list[np.ndarray]:
    return [scores["score"].to_numpy() for scores in score_together(detectors, crops, CONDITIONS)[0].values()]


@torch.no_grad()
def _plain(detector: Detector, files: Files) -> np.ndarray:
    """One loader serves all the passes, so that its workers start once."""
    loader = DataLoader(files, BATCH, num_workers=cores(), collate_fn=collated, multiprocessing_context="fork")
    return torch.cat([detector.score(batch)["score"] for batch in loader]).view(len(CONDITIONS), -1).numpy()
