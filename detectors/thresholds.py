"""Choosing the decision threshold from validation scores."""

import numpy as np

REAL_QUANTILE = 0.95


def fit_threshold(scores: np.ndarray, labels: np.ndarray, one_class: bool) -> tuple[float, str]:
    """The score from which a crop counts as fake, and the rule that gave it."""
    if one_class or not labels.any():
        return float(
            np.quantile(scores[labels == 0], REAL_QUANTILE)
        ), f"{REAL_QUANTILE:.0%} quantile of validation reals"
    values, position = np.unique(scores.astype(float), return_inverse=True)
    flagged = np.bincount(position)[::-1].cumsum()[::-1]
    caught = np.bincount(position, labels)[::-1].cumsum()[::-1]
    f1 = 2 * caught / (flagged + labels.sum())
    midpoints = np.concatenate([values[:1], (values[:-1] + values[1:]) / 2])
    best = midpoints[np.isclose(f1, f1.max(), rtol=0, atol=1e-12)]
    return float(best[np.abs(best - 0.5).argmin()]), "best validation F1"
