"""The cosine at which two faces of a dataset count as one person. docs/splits.md has the measurements."""

import math
from pathlib import PurePath

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation, norm

from operadata.faces.packs import MODEL_THRESHOLDS
from operadata.identities.similarity import cosines, means

OTHER_MODELS = 0.5
"""Measured with a MobileFaceNet, under which different people reached 0.47."""
LOWEST, HIGHEST, HIGHEST_UNNAMED = 0.35, 0.97, 0.7
IMPOSTOR_MARGIN = 0.15
STRANGER_CUTOFF = 0.55
"""Among unnamed clips, pairs below this cosine are taken as a sample of strangers."""
TYPICAL_GENUINE = 0.85
MIN_NAMES, MANY_NAMES, MIN_CLIPS = 4, 20, 30
SAMPLED_PEOPLE = 500


def calibrate(embeddings: np.ndarray, names: np.ndarray, models: str) -> float:
    """Return the threshold of the model pack `models`, adjusted to this dataset. Unknown names are empty strings.

    It rises where different people look alike, as under shared make-up. It never passes the midpoint between the
    similarity of one person's clips (genuine) and that of the closest different people (impostor).
    """
    base = MODEL_THRESHOLDS.get(PurePath(models).name, OTHER_MODELS)
    named = names != ""
    labels, people = pd.factorize(names[named])
    if len(people) < MIN_NAMES:
        return _unnamed_threshold(embeddings, base)
    labelled = embeddings if named.all() else embeddings[named]
    genuine, impostor = _genuine_similarity(labelled, labels), _impostor_similarity(means(labelled, labels))
    threshold = min(max(base, impostor + IMPOSTOR_MARGIN), (genuine + impostor) / 2)
    return round(float(np.clip(threshold, LOWEST, HIGHEST)), 3)


def _genuine_similarity(embeddings: np.ndarray, labels: np.ndarray) -> float:
    """Return the median cosine between two clips of one person."""
    # Shuffle within each person, since clips with neighbouring names are often from one recording.
    order = np.lexsort((np.random.default_rng(0).random(len(labels)), labels))
    same = labels[order[1:]] == labels[order[:-1]]
    if same.sum() < MIN_NAMES:
        return TYPICAL_GENUINE
    return float(np.median(cosines(embeddings, order[1:][same], embeddings, order[:-1][same])))


def _impostor_similarity(people: np.ndarray) -> float:
    """Return the typical cosine between a person and their second nearest name. The nearest may be an alias."""
    sampled = np.arange(0, len(people), math.ceil(len(people) / SAMPLED_PEOPLE))
    similar = people[sampled] @ people.T
    similar[np.arange(len(sampled)), sampled] = -1
    similar.partition(-2, axis=1)
    # With enough names, the upper quartile also covers make-up that only a minority wears.
    return float(np.quantile(similar[:, -2], 0.75 if len(people) >= MANY_NAMES else 0.5))


def _unnamed_threshold(embeddings: np.ndarray, base: float) -> float:
    """Return `base`, raised until a clip has about a 1% chance of matching any stranger."""
    if len(embeddings) < MIN_CLIPS:
        return base
    one, other = np.random.default_rng(0).integers(len(embeddings), size=(2, 20_000))
    similar = cosines(embeddings, one, embeddings, other)
    if not len(strangers := similar[similar < STRANGER_CUTOFF]):
        return base
    tail = np.median(strangers) + median_abs_deviation(strangers, scale="normal") * norm.isf(0.01 / len(embeddings))
    return round(float(np.clip(tail, base, HIGHEST_UNNAMED)), 3)
