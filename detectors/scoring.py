"""Scoring crops with a trained detector."""

import numpy as np
import pandas as pd
import torch

from detectors.base import Detector
from detectors.conditions import ATTACK, CLEAN, Condition
from detectors.crops import Crops
from detectors.perturbations import change_for
from detectors.pgd import attack
from detectors.recipe import Recipe
from operadata.errors import InputError
from operadata.progress import progress


def readable(recipe: Recipe, crops: Crops) -> pd.Series:
    """Which crops have enough for this detector."""
    needed = ["image"] if "visual" in recipe.reads else recipe.reads
    return pd.concat([crops.has(piece) for piece in needed], axis=1).all(axis=1)


@torch.no_grad()
def score_crops(detector: Detector, crops: Crops, condition: Condition = CLEAN) -> pd.DataFrame:
    """One row per crop, with `score` and its parts, all NaN for a crop that is not `readable`.

    Always in float32, so that scores hold from machine to machine.
    """
    detector.eval()
    known = readable(detector.recipe, crops)
    chosen = crops.where(known)
    parts = []
    total = -(-len(chosen) // detector.reading_batch)
    for batch in progress(detector.read(chosen, change_for(condition)), f"scoring {condition.name}", "batch", total):
        shown = attack(detector.score, batch, condition.level / 255) if condition.family == ATTACK else batch
        parts.append({name: value.cpu().numpy() for name, value in detector.score(shown).items()})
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
    """(crops, width), by a detector whose recipe `embeds`."""
    detector.eval()
    return torch.cat([detector.embed(batch.images).float().cpu() for batch in detector.read(crops)]).numpy()
