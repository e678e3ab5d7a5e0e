"""Scoring crops with a trained detector."""

from functools import partial

import numpy as np
import pandas as pd
import torch

from detectors.base import Detector
from detectors.conditions import CLEAN, Condition
from detectors.crops import Crops
from detectors.perturbations import perturb
from operadata.errors import InputError
from operadata.progress import progress


@torch.no_grad()
def score_crops(detector: Detector, crops: Crops, condition: Condition = CLEAN) -> pd.DataFrame:
    """One row per crop, with `score` and its parts. Always in float32, so that scores hold from machine to machine."""
    detector.eval()
    change = None if condition == CLEAN else partial(perturb, condition=condition)
    total = -(-len(crops) // detector.recipe.batch)
    batches = progress(detector.read(crops, change), f"scoring {condition.name}", "batch", total)
    parts = [{name: value.cpu().numpy() for name, value in detector.score(batch).items()} for batch in batches]
    scores = pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
    broken = ~np.isfinite(scores["score"])
    if broken.any():
        clip = crops.rows["clip_id"][broken].iloc[0]
        raise InputError(f"{detector.recipe.detector} gave {broken.sum()} scores that are not finite, first on {clip}.")
    return scores
