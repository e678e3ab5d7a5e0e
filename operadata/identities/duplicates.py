"""Finds re-encoded copies: clips with the same length, the same face and the same movement."""

import numpy as np
import pandas as pd

from operadata.identities.cues import Cues
from operadata.identities.links import DUPLICATE, Match
from operadata.identities.similarity import cosines, nearest

MIN_MOVEMENT_COSINE, MIN_LOOK_COSINE, MIN_EMBEDDING_COSINE = 0.8, 0.95, 0.7
LENGTH_TOLERANCE_S, LENGTH_TOLERANCE_SHARE = 0.2, 0.02


def same_length(clips: pd.DataFrame, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return whether each pair of clips lasts equally long, allowing for what re-encoding trims."""
    seconds = clips.duration_s.to_numpy()
    return np.isclose(seconds[rows], seconds[others], rtol=LENGTH_TOLERANCE_SHARE, atol=LENGTH_TOLERANCE_S)


def duplicates(clips: pd.DataFrame, one: Cues, other: Cues) -> list[Match]:
    """Return the copies between two datasets, or within one if it is passed twice."""
    if not (one.movement.size and other.movement.size):
        return []
    left, right, movement = nearest(one.movement, other.movement, MIN_MOVEMENT_COSINE, 0 if one is other else None)
    alike = cosines(one.look, left, other.look, right) >= MIN_LOOK_COSINE
    if one.embedding.shape[1] == other.embedding.shape[1] > 0:
        faces = cosines(one.embedding, left, other.embedding, right)
        alike = np.where(faces != 0, faces >= MIN_EMBEDDING_COSINE, alike)
    rows, others = one.rows[left], other.rows[right]
    files = clips.file.to_numpy()
    alike &= same_length(clips, rows, others)
    # Two singers in one shot share its movement, so passages of one file are judged by time and place instead.
    alike &= (files[rows] != files[others]) | (files[rows] == "")
    found = zip(rows[alike].tolist(), others[alike].tolist(), movement[alike].tolist(), strict=True)
    return [Match(DUPLICATE, *pair) for pair in found]
