"""The one training loop."""

import math
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from detectors.base import Detector, build
from detectors.crops import Crops
from detectors.hardware import training_precision
from detectors.perturbations import augment
from detectors.recipe import Recipe
from detectors.scoring import score_crops
from detectors.thresholds import fit_threshold
from operadata.clips import REAL
from operadata.errors import InputError
from operadata.files import replacing
from operadata.progress import progress

MIN_VALIDATION_GROUPS = 3
"""With fewer, validation is too noisy to choose an epoch, and the last one is kept."""


@dataclass
class Course:
    """How training has gone so far."""

    history: list[dict[str, Any]] = field(default_factory=list)
    best_epoch: int = 0
    best_auc: float = -1.0
    best_weights: dict[str, torch.Tensor] | None = None


def fit(
    recipe: Recipe,
    train: Crops,
    val: Crops,
    seed: int,
    device: torch.device,
    start: Detector | None = None,
    checkpoint: Path | None = None,
) -> tuple[Detector, dict[str, Any]]:
    """The trained detector, and its threshold and history. It resumes from `checkpoint`, which it keeps current."""
    if recipe.one_class:
        train = train.where(train.rows["label"] == REAL)
    _check(recipe, train, val)
    torch.manual_seed(seed)
    detector = build(recipe, device)
    optimizer = detector.optimizer()
    rates = [group["lr"] for group in optimizer.param_groups]
    course = Course()
    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint, device, weights_only=True)
        detector.load_state_dict(saved["weights"])
        optimizer.load_state_dict(saved["optimizer"])
        course = Course(**saved["course"])
    else:
        if start:
            detector.load_state_dict(start.state_dict())
        else:
            detector.load_pretrained()
        detector.prepare(train)

    labels = val.rows["label"].to_numpy()
    choosing = labels.any() and val.rows["group"].nunique() >= MIN_VALIDATION_GROUPS
    for epoch in progress(range(len(course.history) + 1, recipe.epochs + 1), "training", "epoch"):
        if choosing and recipe.patience and epoch - course.best_epoch > recipe.patience:
            break
        loss = _train_epoch(detector, optimizer, rates, train, seed, epoch)
        auc = float(roc_auc_score(labels, score_crops(detector, val)["score"])) if choosing else None
        course.history.append({"epoch": epoch, "loss": loss, "val_auc": auc})
        if auc is not None and auc >= course.best_auc:
            course.best_epoch, course.best_auc, course.best_weights = epoch, auc, deepcopy(detector.state_dict())
        if checkpoint and epoch < recipe.epochs:
            state = {"weights": detector.state_dict(), "optimizer": optimizer.state_dict(), "course": vars(course)}
            with replacing(checkpoint) as partial:
                torch.save(state, partial)

    if course.best_weights:
        detector.load_state_dict(course.best_weights)
    detector.finish(train)
    scores = score_crops(detector, val)["score"].to_numpy()
    threshold, rule = fit_threshold(scores, labels, recipe.one_class)
    return detector, {
        "threshold": threshold,
        "threshold_rule": rule,
        "epoch": course.best_epoch or len(course.history),
        "epoch_rule": "best validation AUC" if choosing else "last",
        "val_auc": float(roc_auc_score(labels, scores)) if labels.any() else None,
        "train_crops": len(train),
        "val_crops": len(val),
        "history": course.history,
    }


def _check(recipe: Recipe, train: Crops, val: Crops) -> None:
    if not (train.rows["label"] == REAL).any() or not (val.rows["label"] == REAL).any():
        raise InputError("the training and the validation split both need real clips.")
    if not recipe.one_class and not train.rows["label"].any():
        raise InputError(
            f"{recipe.detector} learns from fakes, and the training split has none. Add some, or set `forge`."
        )


def _train_epoch(
    detector: Detector, optimizer: torch.optim.Optimizer, rates: list[float], train: Crops, seed: int, epoch: int
) -> float:
    """Everything random follows from the seed and the epoch, so a resumed run ends as an unbroken one does."""
    recipe = detector.recipe
    rng = np.random.default_rng([seed, epoch])
    epoch_seed = int(rng.integers(2**31))
    torch.manual_seed(epoch_seed)
    steps = math.ceil((recipe.epoch_size or len(train)) / recipe.batch)
    order = _balanced_order(train.rows["label"].to_numpy(), steps * recipe.batch, rng)
    batches = train.batches(recipe.size, recipe.batch, order, augment if recipe.augment else None, epoch_seed)
    detector.train()
    total = 0.0
    for step, batch in enumerate(progress(batches, f"epoch {epoch}", "batch", steps)):
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * detector.lr_factor((epoch - 1 + step / steps) / recipe.epochs)
        with training_precision(detector.device):
            loss = detector.loss(batch.to(detector.device))
        if not math.isfinite(value := loss.item()):
            raise InputError(
                f"the loss became {value} in epoch {epoch}, step {step + 1}. Try a lower `lr` than {recipe.lr}."
            )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += value
    return total / steps


def _balanced_order(labels: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` positions that alternate between the classes, repeating a crop only when its class is used up."""
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return np.column_stack([np.resize(rng.permutation(rows), count) for rows in classes]).ravel()[:count]
