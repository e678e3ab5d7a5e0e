"""How fast each detector is assumed to be on a machine that has not been measured."""

from dataclasses import dataclass

from assets.planning.machine import Machine
from assets.planning.operations import operations
from detectors.recipe import Recipe

CORE_GFLOPS = 30
GPU_TRAINING_GFLOPS, GPU_SCORING_GFLOPS = 150_000, 30_000
"""Assumed for one H100, in bfloat16 for training and in true float32 for scoring. No GPU has been measured."""
GPU_TRAINING_CROPS, GPU_SCORING_CROPS = 5_000, 10_000
"""The most crops a second that a light model is assumed to reach on it."""
LOAD_S, PERTURB_S, BLEND_S, PERTURB_WINDOW_S = 0.0004, 0.002, 0.003, 0.15
"""The seconds that one core takes to load, perturb or blend a crop, and to perturb a window and recompute its flow."""


@dataclass(frozen=True)
class Speed:
    """The seconds that one model takes for a crop, with the loading of its input."""

    train_s: float
    validate_s: float
    score_s: float
    """On a CPU this is less than `validate_s`, because the score stage uses ONNX Runtime."""
    build_s: float
    """The time to construct the network, once for a model."""
    convert_s: float
    """The time to convert the network to ONNX, once for a model."""
    megabytes: float


def assumed_speed(recipe: Recipe, machine: Machine) -> Speed:
    """Returns the speed that follows from the recipe's operations and the constants above."""
    counted = operations(recipe)
    changing = recipe.augment * (PERTURB_S + recipe.reads_windows * PERTURB_WINDOW_S) / 2
    changing += BLEND_S * (recipe.supervision == "reals with synthetic defects")
    build_s = 0.1 + counted.megabytes / 200
    if machine.gpus:  # The cores load a batch while the GPU works on the one before.
        loading = (LOAD_S + changing) / machine.threads
        train_s = max(counted.train_gflops / GPU_TRAINING_GFLOPS, 1 / GPU_TRAINING_CROPS, loading)
        score_s = max(counted.score_gflops / GPU_SCORING_GFLOPS, 1 / GPU_SCORING_CROPS, LOAD_S / machine.threads)
        return Speed(train_s, score_s, score_s, build_s, 0, counted.megabytes)
    train_s = (counted.train_gflops / CORE_GFLOPS + LOAD_S + changing) / machine.threads
    score_s = (counted.score_gflops / CORE_GFLOPS + LOAD_S) / machine.threads
    return Speed(train_s, score_s, score_s / 1.5, build_s, 0.5, counted.megabytes)
