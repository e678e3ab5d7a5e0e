"""Gives each column a heading for people, and says how its values are rounded and compared."""

HEADINGS = {
    "row": "Model",
    "video_balanced_accuracy": "Video balanced accuracy",
    "video_fpr": "Video false-positive rate",
    "fpr": "False-positive rate",
    "tpr_at_1_fpr": "TPR at 1% FPR",
    "always_fake_f1": "F1 if always fake",
    "val_auc": "Validation AUC",
    "p": "p",
    "p_holm": "p (Holm)",
    "groups": "People",
    "identities": "People",
    "unscored": "Unscored crops",
    "reals": "Real clips of",
    "as_in_paper": "The paper's data",
    "parameters_m": "Parameters (M)",
    "size_mb": "Size (MB)",
    "training_s": "Training (s)",
    "latency_ms": "Latency (ms)",
    "memory_mb": "Memory (MB)",
    "gflops": "GFLOPs",
}
ACRONYMS = ("auc", "ap", "f1", "eer", "fps")
DIGITS = {"memory_mb": 0, "fps": 1, "latency_ms": 1, "training_s": 1, "epochs": 1, "size_mb": 2}
"""Other columns have three."""
HIGHER_IS_BETTER = {"auc", "frame_auc", "video_auc", "ap", "tpr_at_1_fpr", "accuracy", "f1"}
HIGHER_IS_BETTER |= {"balanced_accuracy", "video_balanced_accuracy"}
LOWER_IS_BETTER = {"eer", "brier"}
"""Precision, recall and the false-positive rate have no best value, since moving the threshold makes any perfect."""


def heading(column: str) -> str:
    if column in HEADINGS:
        return HEADINGS[column]
    text = " ".join(word.upper() if word in ACRONYMS else word for word in column.split("_"))
    return text[:1].upper() + text[1:]
