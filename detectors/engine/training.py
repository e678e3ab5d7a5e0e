"""The training loop that every detector shares."""

import math
import time
import zipfile
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from itertools import batched, starmap
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score

from detectors.base import Detector, NotRun, build, implementation
from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.engine.devices import cuda_arithmetic, training_precision
from detectors.engine.scoring import readable, score_crops
from detectors.engine.thresholds import fit_rules
from detectors.recipe import Recipe
from operadata.clips import REAL
from operadata.common.errors import InputError
from operadata.common.files import atomic_write
from operadata.common.progress import progress, say

MIN_VALIDATION_GROUPS = 3
"""With fewer, validation is too noisy to choose an epoch or fusion weights."""
LOSS_CHECK_STEPS = 50
"""How often the losses are read. Each read makes the training thread wait for the GPU."""


@dataclass
class TrainingState:
    """The progress of a training, which is saved in its checkpoint."""

    history: list[dict[str, Any]] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=lambda: {"preparing": 0.0, "epochs": 0.0})
    best_epoch: int = 0
    best_auc: float = -1.0
    best_weights: dict[str, torch.Tensor] | None = None

    def without_validation(self) -> "TrainingState":
        """Returns the state that the same training would have if it had not compared its epochs."""
        return TrainingState([row | {"val_auc": None} for row in self.history], self.seconds)


def fit(
    recipe: Recipe,
    train: Crops,
    val: Crops,
    seed: int,
    device: torch.device,
    parents: Mapping[str, Detector] | None = None,
    checkpoint: Path | None = None,
    checkpoint_last: bool = False,
) -> tuple[Detector, dict[str, Any]]:
    """Trains a detector, and returns it with the facts for its card. One seed gives the same facts, but for `seconds`.

    It resumes from `checkpoint`, and writes it after each epoch: after the last one only with `checkpoint_last`.
    A recipe with `choose_epoch: false` can resume from the checkpoint of the same recipe with `choose_epoch: true`.
    """
    train, val = _usable(recipe, train, val)
    implementation(recipe).require(recipe)
    labels = val.rows["label"].to_numpy()
    can_select = labels.any() and val.rows["group"].nunique() >= MIN_VALIDATION_GROUPS
    selecting = can_select and recipe.choose_epoch
    compared = val.per_class(recipe.validation_crops // 2) if recipe.validation_crops else val
    schedule = recipe.updates_per_epoch(len(train))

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
        state = state if selecting else state.without_validation()
    else:
        detector.inherit(parents or {})
        started = time.perf_counter()
        with cuda_arithmetic(device):
            detector.prepare(train)
        state.seconds["preparing"] = time.perf_counter() - started
        detector.diagnostics(val.reals())

    best_scores = None
    for epoch in progress(range(len(state.history) + 1, len(schedule) + 1), "training", "epoch"):
        if selecting and recipe.patience and epoch - state.best_epoch > recipe.patience:
            break
        started = time.perf_counter()
        with cuda_arithmetic(device, tf32=True):
            loss = _train_epoch(detector, optimizer, rates, train, schedule, seed, epoch)
        state.seconds["epochs"] += time.perf_counter() - started
        auc = None
        if selecting:
            running = deepcopy(detector.state_dict())
            _finish(detector, train, val)
            scores = score_crops(detector, compared)
            if (auc := _auc(compared, scores)) >= state.best_auc:
                state.best_epoch, state.best_auc, state.best_weights = epoch, auc, deepcopy(detector.state_dict())
                best_scores = scores
            detector.load_state_dict(running)  # `finish` must not affect the later epochs.
        row = {"epoch": epoch, "updates": sum(schedule[:epoch]), "loss": loss, "val_auc": auc}
        state.history.append(row | detector.diagnostics(val.reals()))
        if checkpoint and (checkpoint_last or epoch < len(schedule)):
            saved = {"weights": detector.state_dict(), "optimizer": optimizer.state_dict(), "state": vars(state)}
            with atomic_write(checkpoint) as path:
                torch.save(saved, path)

    if state.best_weights:
        detector.load_state_dict(state.best_weights)
    else:
        _finish(detector, train, val)
    scores = best_scores if best_scores is not None and len(compared) == len(val) else score_crops(detector, val)
    diagnostics = detector.diagnostics(val.reals())
    if can_select and detector.tune(scores, labels):
        scores = score_crops(detector, val)
    kept = state.best_epoch or len(state.history)
    return detector, {
        "rules": fit_rules(scores, val.rows, recipe),
        "epoch": kept,
        "updates": sum(schedule[:kept]),
        "epoch_rule": "best validation AUC" if selecting else "last",
        "val_auc": _auc(val, scores) if labels.any() else None,
        "train_crops": 0 if recipe.trained_elsewhere else len(train),
        "val_crops": len(val),
        "train_groups": 0 if recipe.trained_elsewhere else train.rows["group"].nunique(),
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
    if not (recipe.one_class or recipe.trained_elsewhere or train.rows["label"].any()):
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
    detector: Detector,
    optimizer: torch.optim.Optimizer,
    rates: Sequence[float],
    train: Crops,
    schedule: Sequence[int],
    seed: int,
    epoch: int,
) -> float:
    """Trains one epoch and returns its mean loss. The seed and epoch fix all randomness, so resuming is exact."""
    recipe, rng = detector.recipe, np.random.default_rng([seed, epoch])
    torch.manual_seed(int(rng.integers(2**31)))
    steps, earlier, planned = schedule[epoch - 1], sum(schedule[: epoch - 1]), sum(schedule)
    detector.train()
    batches = progress(detector.draw(train, steps * recipe.batch, rng), f"epoch {epoch}", "batch", steps)

    def update(step: int, batch: Batch) -> torch.Tensor:
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * detector.lr_factor((earlier + step) / planned)
        return optimizer.step(partial(_backward, detector, optimizer, batch.to(detector.device)))  # type: ignore[return-value]

    losses: list[float] = []
    for unread in batched(starmap(update, enumerate(batches)), LOSS_CHECK_STEPS):
        for loss in torch.stack(unread).tolist():
            losses.append(loss)
            if not math.isfinite(loss):
                where = f"epoch {epoch}, step {len(losses)}"
                raise InputError(f"the loss became {loss} in {where}. Try a lower `lr` than {recipe.lr}.")
    return sum(losses) / steps


def _backward(detector: Detector, optimizer: torch.optim.Optimizer, batch: Batch) -> Any:
    """Computes the gradients and returns the loss. A sharpness-aware optimiser calls it twice in a step."""
    optimizer.zero_grad()
    with training_precision(detector.device, detector.half_precision):
        loss = detector.loss(batch)
    loss.backward()
    return loss.detach()


def _finish(detector: Detector, train: Crops, val: Crops) -> None:
    """Refits the detector's statistics in the same arithmetic as scoring, which compares with them."""
    with cuda_arithmetic(detector.device):
        detector.finish(train)
        detector.normalise(val.reals())


def _auc(crops: Crops, scores: pd.DataFrame) -> float:
    return float(roc_auc_score(crops.rows["label"], scores["score"]))
