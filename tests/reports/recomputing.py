"""Recomputes the metrics with scikit-learn, as a reference."""

import numpy as np
import pandas as pd
from sklearn import metrics


def model_metrics(rows):
    labels, scores, verdicts = rows["label"], rows["score"], rows["score"] >= rows["threshold"]
    fpr, tpr, _ = metrics.roc_curve(labels, scores, drop_intermediate=False)
    return pd.Series(
        {
            "auc": metrics.roc_auc_score(labels, scores),
            "ap": metrics.average_precision_score(labels, scores),
            "eer": np.interp(1, fpr + tpr, fpr),
            "tpr_at_1_fpr": tpr[fpr <= 0.01].max(),
            "accuracy": metrics.accuracy_score(labels, verdicts),
            "balanced_accuracy": metrics.balanced_accuracy_score(labels, verdicts),
            "precision": metrics.precision_score(labels, verdicts, zero_division=np.nan),
            "recall": metrics.recall_score(labels, verdicts),
            "f1": metrics.f1_score(labels, verdicts),
            "fpr": 1 - metrics.recall_score(labels, verdicts, pos_label=0),
        }
    )


def by_seed(scores, level="frame", method="all"):
    """Returns each seed's metrics, averaged over its folds."""
    rows = scores if method == "all" else scores[(scores["label"] == 0) | (scores["method"] == method)]
    rows = rows.dropna(subset="score")
    if level == "video":
        rows = rows.groupby(["seed", "fold", "clip_id"], as_index=False)[["label", "score", "threshold"]].mean()
    return rows.groupby(["seed", "fold"]).apply(model_metrics).groupby("seed").mean()
