"""The training loop that every detector shares."""

import math
import time
import zipfile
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
from operadata.common.progress import progress, say

MIN_VALIDATION_GROUPS = 3
"""With fewer, validation is too noisy to choose an epoch or fusion weights."""


@dataclass
class TrainingState:
    """The progress of a training, which is saved in its checkpoint."""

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
    """Trains a detector, and returns it with the facts for its card. It resumes from `checkpoint` and updates it.

    Two trainings with the same seed give the same facts, except for `seconds`.
    """
    train, val = _usable(recipe, train, val)
    implementation(recipe).require(recipe)
    torch.manual_seed(seed)
    np.random.seed(seed)  # Some libraries use NumPy's global generator.
    detector = build(recipe, device)
    optimizer = detector.optimizer()
    rates = [group["lr"] for group in optimizer.param_groups]
    state = TrainingState()
    if checkpoint and (saved := _read_checkpoint(checkpoint, device)):
        detector.load_state_dict(saved["weights"])
        optimizer.load_state_dict(saved["optimizer"])
        state = TrainingState(**saved["state"])
    else:
        detector.inherit(parents or {})
        started = time.perf_counter()
        detector.prepare(train)
        state.seconds["preparing"] = time.perf_counter() - started
        detector.diagnostics(val.reals())

    labels = val.rows["label"].to_numpy()
    can_select = labels.any() and val.rows["group"].nunique() >= MIN_VALIDATION_GROUPS
    selecting = can_select and recipe.choose_epoch
    scores = None
    for epoch in progress(range(len(state.history) + 1, recipe.epochs + 1), "training", "epoch"):
        if selecting and recipe.patience and epoch - state.best_epoch > recipe.patience:
            break
        started = time.perf_counter()
        loss = _train_epoch(detector, optimizer, rates, train, seed, epoch)
        state.seconds["epochs"] += time.perf_counter() - started
        auc = None
        if selecting:
            running = deepcopy(detector.state_dict())
            detector.finish(train)
            scores = score_crops(detector, val)
            auc = _auc(labels, scores)
            if auc >= state.best_auc:
                state.best_epoch, state.best_auc, state.best_weights = epoch, auc, deepcopy(detector.state_dict())
            detector.load_state_dict(running)  # Validating must not change the course of training.
        state.history.append({"epoch": epoch, "loss": loss, "val_auc": auc} | detector.diagnostics(val.reals()))
        if checkpoint and epoch < recipe.epochs:
            saved = {"weights": detector.state_dict(), "optimizer": optimizer.state_dict(), "state": vars(state)}
            with atomic_write(checkpoint) as partial:
                torch.save(saved, partial)

    if state.best_weights:
        detector.load_state_dict(state.best_weights)
    if scores is None or state.best_epoch != len(state.history):
        detector.finish(train)
        scores = score_crops(detector, val)
    diagnostics = detector.diagnostics(val.reals())
    if can_select and detector.tune(scores, labels):
        scores = score_crops(detector, val)
    return detector, {
        "rules": fit_rules(scores, val.rows, recipe),
        "epoch": state.best_epoch or len(state.history),
        "epoch_rule": "best validation AUC" if selecting else "last",
        "val_auc": _auc(labels, scores) if labels.any() else None,
        "train_crops": len(train),
        "val_crops": len(val),
        "train_groups": train.rows["group"].nunique(),
        "val_groups": val.rows["group"].nunique(),
        "watched": diagnostics,
        "seconds": state.seconds,
        "notes": detector.notes(),
        "history": state.history,
    }


def _read_checkpoint(path: Path, device: torch.device) -> dict[str, Any] | None:
    """Returns the checkpoint, or None if there is none or it is damaged. `torch.load` verifies no checksums itself."""
    if not path.exists():
        return None
    try:
        with zipfile.ZipFile(path) as archive:
            if not archive.testzip():
                return torch.load(path, device, weights_only=True)
    except zipfile.BadZipFile:
        pass
    say(f"{path} is damaged, so this training starts again.")
    return None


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
    if "visual" not in recipe.reads:  # It would get the same input from every crop of a window.
        train = train.one_per_window()
    return train, val


def _train_epoch(
    detector: Detector, optimizer: torch.optim.Optimizer, rates: list[float], train: Crops, seed: int, epoch: int
) -> float:
    """Trains one epoch and returns its mean loss. The seed and epoch fix all randomness, so resuming is exact."""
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
