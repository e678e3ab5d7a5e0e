"""Measures how fast a recipe trains and scores, with random weights and rendered crops."""

import io
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from assets.graph.graph import Graph
from assets.planning.machine import Machine
from assets.planning.measurements import Measurements, recipe_key
from assets.planning.speeds import Speed, assumed_speed
from detectors.base import Detector, build, implementation
from detectors.data.batch import Batch
from detectors.data.crop_store import stored_crops
from detectors.data.crops import Crops
from detectors.engine.devices import choose_device, training_precision
from detectors.engine.onnx_runtime import accelerate
from detectors.engine.scoring import score_crops
from detectors.recipe import Recipe
from operadata.extraction.clip import extract_clip
from operadata.extraction.job import Extraction
from operadata.faces.config import Faces
from operadata.settings import FaceSettings, Sampling
from sample_footage import render_performer

CLIPS, CROPS_PER_CLIP = 64, 2
SAMPLE_S = 0.4
"""Each sample of work is sized to take about this long."""


@contextmanager
def example_crops(folder: Path) -> Iterator[Crops]:
    """Yields the crops and windows of one rendered clip, repeated as real and as fake clips."""
    sampling, clip = Sampling(count=CROPS_PER_CLIP), render_performer(folder, "example", "plain", 0, 0, 2.4)
    rows = extract_clip(clip, folder, Extraction(Faces(FaceSettings(detector="given"), None), (sampling,), ""))
    names = [str(number) for number in range(CLIPS)]

    def read(table: str, columns: Sequence[str]) -> list[list[Any]]:
        return [[name, *(row[column] for column in columns)] for name in names for row in rows[table]]

    clips = pd.DataFrame({"dataset": "", "clip_id": names, "group": names, "label": np.arange(CLIPS) % 2})
    clips["source"] = clips["clip_id"].shift().where(clips["label"] == 1)
    with stored_crops({"": read}, sampling.name, folder, windows=True) as crops:
        yield crops.of_clips(clips)


def measure_model(graph: Graph, recipe: Recipe, crops: Crops, known: Measurements) -> None:
    """Adds the recipe's speed to `known`."""
    device, machine = choose_device(graph.study.compute.device), Machine.here(graph.study.compute)
    assumed = assumed_speed(recipe, machine)
    timed = partial(_timed, device)
    implementation(recipe)  # Importing it is no part of building it.
    started = time.process_time()
    detector = build(small_recipe(recipe, _count(assumed.train_s, recipe.batch)), device)
    build_s = time.process_time() - started
    detector.prepare(crops)

    train_s = 0.0
    if recipe.trains:
        optimizer, batch = detector.optimizer(), detector.recipe.batch
        timed(train, detector, optimizer, crops, 1)
        updates = max(1, min(50, round(SAMPLE_S / (batch * assumed.train_s))))
        train_s = timed(train, detector, optimizer, crops, updates) / (updates * batch)
    detector.finish(crops)

    some = crops.where(crops.rows.index.to_series() < _count(assumed.validate_s, len(crops)))
    first_s = timed(score_crops, detector, crops.at_most(2))
    validate_s = score_s = timed(score_crops, detector, some) / len(some)
    convert_s = 0.0
    if device.type == "cpu" and detector.networks:
        with redirect_stderr(io.StringIO()):  # A conversion that fails on random weights may succeed on trained ones.
            convert_s = max(0, timed(score_crops, accelerate(detector), crops.at_most(2)) - first_s)
        score_s = timed(score_crops, detector, some) / len(some)
    megabytes = sum(tensor.nbytes for tensor in detector.state_dict().values()) / 1e6
    known.models[recipe_key(recipe)] = Speed(train_s, validate_s, score_s, build_s, convert_s, megabytes)


def small_recipe(recipe: Recipe, batch: int) -> Recipe:
    """Returns the recipe with this batch size, and with the least preparation that lets it train and score."""
    warm_up = {"warm_up_steps": 0} if hasattr(recipe, "warm_up_steps") else {}
    return recipe.model_copy(update={"batch": batch, "statistics_crops": 4, **warm_up})


def train(detector: Detector, optimizer: torch.optim.Optimizer, crops: Crops, updates: int) -> None:
    """Makes this many updates."""

    def backward(batch: Batch) -> Any:
        optimizer.zero_grad()
        with training_precision(detector.device, detector.half_precision):
            loss = detector.loss(batch)
        loss.backward()
        return loss

    recipe = detector.train().recipe
    for batch in detector.draw(
        crops.reals() if recipe.one_class else crops, updates * recipe.batch, np.random.default_rng(0)
    ):
        optimizer.step(partial(backward, batch.to(detector.device)))


def _count(seconds_each: float, most: int) -> int:
    """Returns how many crops make a sample: a multiple of four, unless all `most` fit."""
    return min(most, max(4, 4 * round(SAMPLE_S / seconds_each / 4)))


def _timed(device: torch.device, work: Callable[..., Any], *arguments: Any) -> float:
    """Returns the seconds that the call takes. On one core it is CPU time, which other programs do not inflate."""
    clock = time.process_time if device.type == "cpu" and torch.get_num_threads() == 1 else time.perf_counter
    started = clock()
    work(*arguments)
    if device.type != "cpu":
        torch.accelerator.synchronize()
    return clock() - started
