"""Metrics of one run's scores: within each seed and fold, then averaged. Different models' scores are never pooled."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

RUN = ["protocol", "run", "recipe", "detector", "supervision", "pretraining", "trained_on"]
CELL = [*RUN, "dataset", "condition"]
METRICS = ["frame_auc", "video_auc", "ap", "accuracy", "balanced_accuracy", "f1", "brier"]
COUNTS = ["seeds", "folds", "groups", "clips", "crops", "unscored", "leak"]
CROP = ["clip_id", "frame_index"]
COLUMNS = [*CELL, *CROP, "seed", "fold", "split", "group", "leaks", "label", "score", "threshold", "probability"]
OUTCOMES = ["cleared", "accused", "missed", "caught"]


def outcomes(scores: pd.DataFrame) -> pd.DataFrame:
    """For each crop, a 1 in one of the four `OUTCOMES`."""
    codes = 2 * scores["label"].to_numpy(int) + (scores["score"] >= scores["threshold"]).to_numpy()
    return pd.DataFrame(np.eye(4, dtype=int)[codes], scores.index, OUTCOMES)


def verdict_metrics(cleared: Any, accused: Any, missed: Any, caught: Any) -> dict[str, Any]:
    """Of counts, or arrays of counts."""
    with np.errstate(invalid="ignore"):
        return {
            "accuracy": (cleared + caught) / (cleared + accused + missed + caught),
            "balanced_accuracy": (cleared / (cleared + accused) + caught / (caught + missed)) / 2,
            "f1": 2 * caught / (2 * caught + accused + missed),
        }


def measure(scores: pd.DataFrame) -> dict[str, float]:
    """Of one model on one test set. A video's score is the mean of its crops'. With one class, all are undefined."""
    scores = scores.dropna(subset="score")
    labels = scores["label"]
    if labels.nunique() < 2:
        return dict.fromkeys(METRICS, np.nan)
    videos = scores.groupby("clip_id")[["label", "score"]].mean()
    return {
        "frame_auc": roc_auc_score(labels, scores["score"]),
        "video_auc": roc_auc_score(videos["label"], videos["score"]),
        "ap": average_precision_score(labels, scores["score"]),
        **verdict_metrics(*outcomes(scores).sum()),
        "brier": ((scores["probability"] - labels) ** 2).groupby(labels).mean().mean(),
    }


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """One row per run, dataset and condition, from the test rows. `folds` counts those that hold both classes."""
    rows = []
    for key, cell in scores[scores["split"] == "test"].groupby(CELL, sort=False):
        models = cell.groupby(["seed", "fold"])[cell.columns].apply(lambda part: pd.Series(measure(part)))
        scored = cell.dropna(subset="score")
        crops = len(scored.drop_duplicates(CROP))
        counts = {
            "seeds": cell["seed"].nunique(),
            "folds": models["frame_auc"].dropna().index.get_level_values("fold").nunique(),
            "groups": scored["group"].nunique(),
            "clips": scored["clip_id"].nunique(),
            "crops": crops,
            "unscored": len(cell.drop_duplicates(CROP)) - crops,
            "leak": cell.groupby("clip_id")["leaks"].any().mean(),
        }
        rows.append(dict(zip(CELL, key, strict=True)) | models.groupby("seed").mean().mean().to_dict() | counts)
    return pd.DataFrame(rows, columns=[*CELL, *METRICS, *COUNTS])
