"""Counts a model's verdicts on its test clips, for its description on the page."""

from collections import Counter

from detectors.deploy.cards import validation_datasets
from detectors.deploy.conformal import FAKE, REAL, Counts, clip_verdicts
from detectors.engine.thresholds import first_stage
from operabench.models import Model
from operadata.common.tables import read_table

COLUMNS = ["seed", "fold", "dataset", "clip_id", "label", "score", "threshold"]


def verdicts_in_test(model: Model) -> Counts:
    """Count each model's own verdicts on the test clips of its training datasets, if a workspace has their scores."""
    first = next(iter(model.cards.values()))
    paths = [path for workspace in model.workspaces() if (path := workspace.scores(first["run"])).exists()]
    counts: Counts = Counter()
    if not paths:
        return counts
    datasets = validation_datasets(first)
    wanted = [("split", "==", "test"), ("condition", "==", "clean"), ("dataset", "in", datasets)]
    scores = read_table(paths[0], COLUMNS, wanted).dropna(subset="score")
    for card in model.cards.values():
        own = scores[(scores["seed"] == card["seed"]) & (scores["fold"] == (card["fold"] or 0))]
        # Other thresholds mean that the scores are those of another model of the same name.
        if own.empty or not own["threshold"].isin([rule["threshold"] for rule in card["rules"].values()]).all():
            return Counter()
        rules, stage = card["rules"], first_stage(card["rules"])
        own = own.assign(first_only=own["threshold"] != rules["score"]["threshold"])
        clips = own.groupby(["dataset", "clip_id"])[["label", "score", "first_only"]].mean()
        for first_only, rows in clips.groupby(clips["first_only"] > 0.5):
            verdicts = clip_verdicts(rows["score"], [rules], stage if stage and first_only else "score")["verdict"]
            counts.update(zip(rows["label"].map({0: REAL, 1: FAKE}), verdicts, strict=True))
    return counts
