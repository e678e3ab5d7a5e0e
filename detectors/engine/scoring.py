"""Scoring crops with a trained detector."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
import torch

from detectors.base import Detector
from detectors.data.conditions import ATTACK, CLEAN, Condition
from detectors.data.crops import Crops
from detectors.data.perturbations import change_for
from detectors.engine.attacks import attack
from detectors.engine.devices import cuda_arithmetic
from detectors.recipe import Recipe
from operadata.common.errors import InputError
from operadata.common.progress import progress

_Parts = dict[str, np.ndarray]


def readable(recipe: Recipe, crops: Crops) -> pd.Series:
    """Returns a mask of the crops that have the modalities that this detector needs."""
    needed = ["image"] if "visual" in recipe.reads else recipe.reads
    return pd.concat([crops.has(piece) for piece in needed], axis=1).all(axis=1)


def score_crops(detector: Detector, crops: Crops, condition: Condition = CLEAN) -> pd.DataFrame:
    """Returns one row per crop, with `score` and its parts. They are NaN for a crop that is not `readable`."""
    return score_together([detector], crops, [condition])[0][condition]


@torch.no_grad()
def score_together(
    detectors: Sequence[Detector], crops: Crops, conditions: Sequence[Condition]
) -> list[dict[Condition, pd.DataFrame]]:
    """Returns `score_crops` for each of one recipe's models and each condition, perturbing each crop only once."""
    first = detectors[0]
    known = readable(first.recipe, crops)
    chosen = crops.where(known)
    parts: list[dict[Condition, list[_Parts]]] = [{condition: [] for condition in conditions} for _ in detectors]
    for detector in detectors:
        detector.eval()
    batches = first.read(chosen, [change_for(condition) for condition in conditions])
    total = len(first.reading_groups(chosen)) * len(conditions)
    with cuda_arithmetic(first.device):
        for batch, condition in zip(progress(batches, "scoring", "batch", total), cycle(conditions)):
            for detector, own in zip(detectors, parts, strict=True):
                shown = attack(detector.score, batch, condition.level / 255) if condition.family == ATTACK else batch
                own[condition].append({name: value.cpu().numpy() for name, value in detector.score(shown).items()})
    return [{condition: _table(first, crops, known, found) for condition, found in own.items()} for own in parts]


def _table(detector: Detector, crops: Crops, known: pd.Series, parts: list[_Parts]) -> pd.DataFrame:
    parts = parts or [{"score": np.zeros(0)}]
    values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    scores = pd.DataFrame(values, crops.rows.index[known], dtype=float)
    broken = ~np.isfinite(scores["score"])
    if broken.any():
        clip = crops.rows["clip_id"][broken.idxmax()]
        raise InputError(f"{detector.recipe.detector} gave {broken.sum()} scores that are not finite, first on {clip}.")
    return scores.reindex(crops.rows.index)


@torch.no_grad()
def embed_crops(detector: Detector, crops: Crops) -> np.ndarray:
    """Returns the (crops, width) embeddings of a detector whose recipe `embeds`."""
    detector.eval()
    with cuda_arithmetic(detector.device):
        return torch.cat([detector.embed(batch.images).float().cpu() for batch in detector.read(crops)]).numpy()
