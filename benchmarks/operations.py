"""Counts each detector's operations, and compares them with the table that estimates start from."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from assets.planning.operations import Operations, operations
from assets.planning.probe_models import example_crops, small_recipe, train
from detectors.base import build
from detectors.data.crops import Crops
from detectors.engine.scoring import score_crops
from detectors.recipe import Recipe, recipe_types

REQUIRED = {"han-multimodal": {"sync_from": "any"}, "mouth-dynamics": {"start_from": "any", "dynamics_from": "any"}}


def count(recipe: Recipe, crops: Crops) -> Operations:
    """Returns the operations of one update and one scoring, for each crop."""
    batch = 4 if recipe.detector == "mouth" else 2
    detector = build(small_recipe(recipe, batch), torch.device("cpu"))
    detector.prepare(crops)
    corrected = {torch.ops.aten.convolution_backward: _convolution_backward}
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False, custom_mapping=corrected) as counter:
        if recipe.trains:
            train(detector, detector.optimizer(), crops, 1)
        training = counter.get_total_flops()
        score_crops(detector, crops.at_most(1))
        scoring = counter.get_total_flops() - training
    megabytes = sum(tensor.nbytes for tensor in detector.state_dict().values()) / 1e6
    return Operations(training / batch / 1e9, scoring / 1e9, megabytes)


def _convolution_backward(
    output: Sequence[int], images: Sequence[int], weight: Sequence[int], *rest: Any, out_shape: Any
) -> int:
    """Counts one forward pass for each gradient. PyTorch's formula ignores groups, which inflates an EfficientNet."""
    transposed, wanted = rest[4], rest[-1]
    return 2 * math.prod(images if transposed else output) * math.prod(weight[1:]) * sum(wanted[:2])


def default_recipe(detector: str) -> Recipe:
    return recipe_types()[detector].model_validate({"detector": detector} | REQUIRED.get(detector, {}))


def measure(folder: Path) -> Iterator[str]:
    with example_crops(folder) as crops:
        for recipe in map(default_recipe, sorted(recipe_types())):
            counted, listed = count(recipe, crops), operations(recipe)
            figures = (
                f"{name} {a:.3g} (listed {b:.3g})" for name, a, b in zip(counted._fields, counted, listed, strict=True)
            )
            yield f"{recipe.detector}: {', '.join(figures)}"
