"""Computes the metrics from counts. The counts are on the last axis, so one call handles all bootstrap resamples."""

import numpy as np

RANKING = ("auc", "ap", "eer", "tpr_at_1_fpr")
"""The metrics that need no threshold."""
VERDICT = ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "fpr")
"""The metrics of the verdicts at the model's threshold."""
METRICS = (*RANKING, *VERDICT)
OUTCOMES = ("true_negatives", "false_positives", "false_negatives", "true_positives")
LOW_FPR = 0.01


def roc(reals: np.ndarray, fakes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the false- and true-positive rates at each distinct score.

    `reals` and `fakes` count the samples of their class that have each score, from the highest score down.
    """
    false_positives, true_positives = reals.cumsum(-1), fakes.cumsum(-1)
    return false_positives / false_positives[..., -1:], true_positives / true_positives[..., -1:]


def ranking_metrics(reals: np.ndarray, fakes: np.ndarray) -> np.ndarray:
    """Returns the `RANKING` metrics on the last axis. The arguments are those of `roc`."""
    fpr, tpr = roc(reals, fakes)
    real_total, fake_total = reals.sum(-1, keepdims=True), fakes.sum(-1, keepdims=True)
    fpr_step, tpr_step = reals / real_total, fakes / fake_total
    auc = (fpr_step * (tpr - tpr_step / 2)).sum(-1, keepdims=True)
    true_positives = tpr * fake_total
    precision = true_positives / np.maximum(true_positives + fpr * real_total, 1e-30)
    ap = (tpr_step * precision).sum(-1, keepdims=True)
    # The equal error rate lies on the segment where the curve crosses FPR = 1 − TPR.
    crossing = (fpr + tpr >= 1).argmax(-1)[..., None]
    x, y, dx, dy = (np.take_along_axis(values, crossing, -1) for values in (fpr, tpr, fpr_step, tpr_step))
    eer = x - dx * (x + y - 1) / (dx + dy)
    tpr_at_low_fpr = np.where(fpr <= LOW_FPR, tpr, 0).max(-1, keepdims=True)
    return np.concatenate([auc, ap, eer, tpr_at_low_fpr], -1)


def verdict_metrics(outcomes: np.ndarray) -> np.ndarray:
    """Returns the `VERDICT` metrics from the counts of `OUTCOMES`. Precision is NaN if nothing is called fake."""
    tn, fp, fn, tp = np.moveaxis(outcomes, -1, 0)
    with np.errstate(invalid="ignore"):
        accuracy, precision = (tn + tp) / outcomes.sum(-1), tp / (tp + fp)
        recall, fpr, f1 = tp / (tp + fn), fp / (tn + fp), 2 * tp / (2 * tp + fp + fn)
        return np.stack([accuracy, (recall + 1 - fpr) / 2, precision, recall, f1, fpr], -1)


def always_fake_f1(reals: float, fakes: float) -> float:
    """Returns the F1 of a detector that calls every sample fake."""
    return 2 * fakes / (2 * fakes + reals)
