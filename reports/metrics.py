"""Metrics of one run's scores: within each seed and fold, then averaged. Different models' scores are never pooled."""

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, confusion_matrix, roc_auc_score

RUN = ["protocol", "run", "recipe", "detector", "supervision", "pretraining", "trained_on"]
CELL = [*RUN, "dataset", "condition"]
METRICS = ["frame_auc", "video_auc", "ap", "accuracy", "balanced_accuracy", "f1"]
COUNTS = ["seeds", "folds", "groups", "clips", "crops", "leak"]
COLUMNS = [*CELL, "seed", "fold", "split", "clip_id", "frame_index", "group", "leaks", "label", "score", "threshold"]


def measure(scores: pd.DataFrame) -> dict[str, float]:
    """Of one model on one test set. A video's score is the mean of its crops'. With one class, all are undefined."""
    labels = scores["label"]
    if labels.nunique() < 2:
        return dict.fromkeys(METRICS, np.nan)
    videos = scores.groupby("clip_id")[["label", "score"]].mean()
    (cleared, accused), (missed, caught) = confusion_matrix(labels, scores["score"] >= scores["threshold"])
    return {
        "frame_auc": roc_auc_score(labels, scores["score"]),
        "video_auc": roc_auc_score(videos["label"], videos["score"]),
        "ap": average_precision_score(labels, scores["score"]),
        "accuracy": (cleared + caught) / len(labels),
        "balanced_accuracy": (cleared / (cleared + accused) + caught / (caught + missed)) / 2,
        "f1": 2 * caught / (2 * caught + accused + missed),
    }


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """One row per run, dataset and condition, from the test rows. `folds` counts those that hold both classes."""
    rows = []
    for key, cell in scores[scores["split"] == "test"].groupby(CELL, sort=False):
        models = cell.groupby(["seed", "fold"])[cell.columns].apply(lambda part: pd.Series(measure(part)))
        clips = cell.groupby("clip_id")["leaks"].any()
        counts = {
            "seeds": cell["seed"].nunique(),
            "folds": models.dropna().index.get_level_values("fold").nunique(),
            "groups": cell["group"].nunique(),
            "clips": len(clips),
            "crops": len(cell.drop_duplicates(["clip_id", "frame_index"])),
            "leak": clips.mean(),
        }
        rows.append(dict(zip(CELL, key, strict=True)) | models.groupby("seed").mean().mean().to_dict() | counts)
    return pd.DataFrame(rows, columns=[*CELL, *METRICS, *COUNTS])
