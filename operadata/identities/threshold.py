"""The cosine from which two faces of a dataset count as one person."""

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation, norm

from operadata.identities.similarity import cosines, means

DEFAULT, UNLABELLED_MOST = 0.55, 0.7
LOWEST, HIGHEST = 0.35, 0.97
USUAL_GENUINE = 0.85
FEWEST_NAMES, MANY_NAMES, MANY_CLIPS = 4, 20, 30
SAMPLE = 500


def calibrate(embeddings: np.ndarray, names: np.ndarray) -> float:
    """Halfway between how alike one person's clips are and how alike near rivals are. Unknown names are empty."""
    named = names != ""
    labels, people = pd.factorize(names[named])
    if len(people) < FEWEST_NAMES:
        return _without_labels(embeddings)
    labelled = embeddings if named.all() else embeddings[named]
    middle = (_genuine(labelled, labels) + _rival(means(labelled, labels))) / 2
    return round(float(np.clip(middle, LOWEST, HIGHEST)), 3)


def _genuine(embeddings: np.ndarray, labels: np.ndarray) -> float:
    # Shuffled, since clips with neighbouring names are often from one recording.
    order = np.lexsort((np.random.default_rng(0).random(len(labels)), labels))
    same = labels[order[1:]] == labels[order[:-1]]
    if same.sum() < FEWEST_NAMES:
        return USUAL_GENUINE
    return float(np.median(cosines(embeddings, order[1:][same], embeddings, order[:-1][same])))


def _rival(people: np.ndarray) -> float:
    """The second nearest other name counts, because the nearest may be the same person."""
    asked = np.arange(0, len(people), -(-len(people) // SAMPLE))
    similar = people[asked] @ people.T
    similar[np.arange(len(asked)), asked] = -1
    similar.partition(-2, axis=1)
    # With enough names, the upper quartile also covers make-up that only a minority wears.
    return float(np.quantile(similar[:, -2], 0.75 if len(people) >= MANY_NAMES else 0.5))


def _without_labels(embeddings: np.ndarray) -> float:
    """Raised until a clip has about a 1% chance of matching any stranger."""
    if len(embeddings) < MANY_CLIPS:
        return DEFAULT
    one, other = np.random.default_rng(0).integers(len(embeddings), size=(2, 20_000))
    similar = cosines(embeddings, one, embeddings, other)
    if not len(strangers := similar[similar < DEFAULT]):
        return DEFAULT
    tail = np.median(strangers) + median_abs_deviation(strangers, scale="normal") * norm.isf(0.01 / len(embeddings))
    return round(float(np.clip(tail, DEFAULT, UNLABELLED_MOST)), 3)
