"""The one training loop."""

import math
import time
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score

from detectors.base import Detector, NotRun, build, implementation
from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.engine.devices import training_precision
from detectors.engine.scoring import readable, score_crops
from detectors.engine.thresholds import fit_rules
from detectors.recipe import Recipe
from operadata.clips import REAL
from operadata.common.errors import InputError
from operadata.common.files import atomic_write
from operadata.common.progress import progress

MIN_VALIDATION_GROUPS = 3
"""With fewer, validation is too noisy to choose an epoch or fusion weights."""


@dataclass
class TrainingState:
    """How training has gone so far."""

    history: list[dict[str, Any]] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=lambda: {"preparing": 0.0, "epochs": 0.0})
    best_epoch: int = 0
    best_auc: float = -1.0
    best_weights: dict[str, torch.Tensor] | None = None


def fit(
    recipe: Recipe,
    train: Crops,
    val: Crops,
    seed: int,
    device: torch.device,
    parents: Mapping[str, Detector] | None = None,
    checkpoint: Path | None = None,
) -> tuple[Detector, dict[str, Any]]:
    """The trained detector, and its rules and history. It resumes from `checkpoint`, which it keeps current.

    Of the facts, only `seconds` differs between two trainings with one seed.
    """
    train, val = _usable(recipe, train, val)
    implementation(recipe).require(recipe)
    torch.manual_seed(seed)
    np.random.seed(seed)  # Libraries draw from it.
    detector = build(recipe, device)
    optimizer = detector.optimizer()
    rates = [group["lr"] for group in optimizer.param_groups]
    course = TrainingState()
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint, device, weights_only=True)
        detector.load_state_dict(saved["weights"])
        optimizer.load_state_dict(saved["optimizer"])
        course = TrainingState(**saved["course"])
    else:
        detector.inherit(parents or {})
        started = time.perf_counter()
        detector.prepare(train)
        course.seconds["preparing"] = time.perf_counter() - started
        detector.diagnostics(val.reals())

    labels = val.rows["label"].to_numpy()
    trusted = labels.any() and val.rows["group"].nunique() >= MIN_VALIDATION_GROUPS
    choosing = trusted and recipe.choose_epoch
    scores = None
    for epoch in progress(range(len(course.history) + 1, recipe.epochs + 1), "training", "epoch"):
        if choosing and recipe.patience and epoch - course.best_epoch > recipe.patience:
            break
        started = time.perf_counter()
        loss = _train_epoch(detector, optimizer, rates, train, seed, epoch)
        course.seconds["epochs"] += time.perf_counter() - started
        auc = None
        if choosing:
            detector.finish(train)
            scores = score_crops(detector, val)
            auc = _auc(labels, scores)
        course.history.append({"epoch": epoch, "loss": loss, "val_auc": auc} | detector.diagnostics(val.reals()))
        if auc is not None and auc >= course.best_auc:
            course.best_epoch, course.best_auc, course.best_weights = epoch, auc, deepcopy(detector.state_dict())
        if checkpoint and epoch < recipe.epochs:
            state = {"weights": detector.state_dict(), "optimizer": optimizer.state_dict(), "course": vars(course)}
            with atomic_write(checkpoint) as partial:
                torch.save(state, partial)

    if course.best_weights:
        detector.load_state_dict(course.best_weights)
    if scores is None or course.best_epoch != len(course.history):
        detector.finish(train)
        scores = score_crops(detector, val)
    watched = detector.diagnostics(val.reals())
    if trusted and detector.tune(scores, labels):
        scores = score_crops(detector, val)
    return detector, {
        "rules": fit_rules(scores, val.rows, recipe),
        "epoch": course.best_epoch or len(course.history),
        "epoch_rule": "best validation AUC" if choosing else "last",
        "val_auc": _auc(labels, scores) if labels.any() else None,
        "train_crops": len(train),
        "val_crops": len(val),
        "train_groups": train.rows["group"].nunique(),
        "val_groups": val.rows["group"].nunique(),
        "watched": watched,
        "seconds": course.seconds,
        "notes": detector.notes(),
        "history": course.history,
    }


def _usable(recipe: Recipe, train: Crops, val: Crops) -> tuple[Crops, Crops]:
    if recipe.one_class:
        train = train.reals()
    if not all((crops.rows["label"] == REAL).any() for crops in (train, val)):
        raise InputError("the training and the validation split both need real clips.")
    if not recipe.one_class and not train.rows["label"].any():
        raise InputError(
            f"{recipe.detector} learns from fakes, and the training split has none. Add some, or set `forge`."
        )
    train, val = (crops.where(readable(recipe, crops)) for crops in (train, val))
    if not all((crops.rows["label"] == REAL).any() for crops in (train, val)):
        raise NotRun(f"its training or validation split has no real clip with {' and '.join(recipe.reads)}")
    if "visual" not in recipe.reads:  # All the crops of a window look the same to it.
        train = train.one_per_window()
    return train, val


def _train_epoch(
    detector: Detector, optimizer: torch.optim.Optimizer, rates: list[float], train: Crops, seed: int, epoch: int
) -> float:
    """Everything random follows from the seed and the epoch, so a resumed run ends as an unbroken one does."""
    recipe = detector.recipe
    rng = np.random.default_rng([seed, epoch])
    torch.manual_seed(int(rng.integers(2**31)))
    steps = math.ceil((recipe.epoch_size or len(train)) / recipe.batch)
    detector.train()
    total = 0.0
    for step, batch in enumerate(
        progress(detector.draw(train, steps * recipe.batch, rng), f"epoch {epoch}", "batch", steps)
    ):
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * detector.lr_factor((epoch - 1 + step / steps) / recipe.epochs)
        loss = _step(detector, optimizer, batch.to(detector.device))
        if not math.isfinite(loss):
            raise InputError(
                f"the loss became {loss} in epoch {epoch}, step {step + 1}. Try a lower `lr` than {recipe.lr}."
            )
        total += loss
    return total / steps


def _step(detector: Detector, optimizer: torch.optim.Optimizer, batch: Batch) -> float:
    def gradients() -> float:
        optimizer.zero_grad()
        with training_precision(detector.device, detector.half_precision):
            loss = detector.loss(batch)
        loss.backward()
        return loss.item()

    return optimizer.step(gradients)


def _auc(labels: np.ndarray, scores: pd.DataFrame) -> float:
    return float(roc_auc_score(labels, scores["score"]))
