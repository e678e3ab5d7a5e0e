"""The metrics, from counts. The last axis holds the counts, so that a thousand resamples cost one call."""

import numpy as np

RANKING = ("auc", "ap", "eer", "tpr_at_1_fpr")
VERDICT = ("accuracy", "balanced_accuracy", "precision", "recall", "f1")
METRICS = (*RANKING, *VERDICT)
OUTCOMES = ("cleared", "accused", "missed", "caught")
LOW_FPR = 0.01


def roc(reals: np.ndarray, fakes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The false and true positive rates at each score, from how many of each class have it, highest score first."""
    accused, caught = reals.cumsum(-1), fakes.cumsum(-1)
    return accused / accused[..., -1:], caught / caught[..., -1:]


def ranking_metrics(reals: np.ndarray, fakes: np.ndarray) -> np.ndarray:
    """`RANKING` on the last axis, from what `roc` takes."""
    fpr, tpr = roc(reals, fakes)
    real_total, fake_total = reals.sum(-1, keepdims=True), fakes.sum(-1, keepdims=True)
    across, up = reals / real_total, fakes / fake_total
    auc = (across * (tpr - up / 2)).sum(-1, keepdims=True)
    caught = tpr * fake_total
    ap = (up * caught / np.maximum(caught + fpr * real_total, 1e-30)).sum(-1, keepdims=True)
    # The equal error rate lies on the segment where the curve crosses FPR = 1 − TPR.
    crossing = (fpr + tpr >= 1).argmax(-1)[..., None]
    x, y, dx, dy = (np.take_along_axis(values, crossing, -1) for values in (fpr, tpr, across, up))
    eer = x - dx * (x + y - 1) / (dx + dy)
    low = np.where(fpr <= LOW_FPR, tpr, 0).max(-1, keepdims=True)
    return np.concatenate([auc, ap, eer, low], -1)


def verdict_metrics(outcomes: np.ndarray) -> np.ndarray:
    """`VERDICT` on the last axis, from the counts of `OUTCOMES`. Precision is undefined if nothing is called fake."""
    cleared, accused, missed, caught = np.moveaxis(outcomes, -1, 0)
    with np.errstate(invalid="ignore"):
        accuracy, recall = (cleared + caught) / outcomes.sum(-1), caught / (caught + missed)
        balanced, f1 = (cleared / (cleared + accused) + recall) / 2, 2 * caught / (2 * caught + accused + missed)
        return np.stack([accuracy, balanced, caught / (caught + accused), recall, f1], -1)
