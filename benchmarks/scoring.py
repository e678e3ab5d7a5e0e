"""One recipe of each of the quick study's detectors, under each perturbation of crops, beside an eager pass for each.

The plain side gets our loader, which flatters it. The weights are untrained, and converting a network is not timed.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

from assets.params import check_study, read_params
from benchmarks.common import afresh, timed
from benchmarks.crops import extracted, halves
from detectors.base import Detector, implementation
from detectors.conditions import CLEAN, Condition
from detectors.crops import Crops
from detectors.hardware import choose_device
from detectors.perturbations import FAMILIES, change_for
from detectors.recipe import Recipe
from detectors.runtime import accelerate
from detectors.scoring import score_crops
from operabench.commands.init import TEMPLATES

CONDITIONS = (CLEAN, *(Condition(family, 3) for family in FAMILIES))
CROPS = 32


def measure(folder: Path) -> Iterator[str]:
    recipes = check_study(read_params(TEMPLATES / "quick.yaml"), TEMPLATES).recipes
    chosen = list({recipe.detector: recipe for recipe in reversed(recipes.values())}.values())[::-1]
    plain, ours = (afresh(_all, chosen, extracted(folder), fast) for fast in (False, True))
    yield ", ".join(f"{r.detector} {before / after:.1f}x" for r, before, after in zip(chosen, plain, ours, strict=True))
    totals = f"{sum(plain):.1f} s plain, {sum(ours):.1f} s ours, {sum(plain) / sum(ours):.2f}x"
    yield f"{len(chosen)} detectors, {len(CONDITIONS)} conditions, {CROPS} crops: {totals}"


def _all(recipes: list[Recipe], tables: Path, fast: bool) -> list[float]:
    seconds = []
    with halves(tables) as (train, val):
        crops = val.where(val.rows.index < CROPS)
        for recipe in recipes:
            detector = implementation(recipe)(recipe)
            if recipe.detector in ("patchcore", "han-multimodal"):
                detector.prepare(train.at_most(24))
            if fast:
                detector = accelerate(detector.to(choose_device("cpu"), memory_format=torch.channels_last))  # type: ignore[call-overload]
            score = score_crops if fast else _eager
            score(detector, crops.at_most(2), CLEAN)
            seconds.append(sum(timed(score, detector, crops, condition)[0] for condition in CONDITIONS))
    return seconds


@torch.no_grad()
def _eager(detector: Detector, crops: Crops, condition: Condition) -> None:
    recipe = detector.eval().recipe
    for batch in crops.batches(recipe.size, 32, change=change_for(condition), windows=recipe.reads_windows):
        detector.score(replace(batch, images=batch.images.contiguous()))
