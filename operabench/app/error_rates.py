"""Counts a model's wrong verdicts, for its description on the page."""

from collections import Counter

from detectors.deploy.cards import validation_datasets
from detectors.engine.thresholds import count_errors
from operabench.models import Model
from operadata.common.tables import read_table

COLUMNS = ["seed", "fold", "dataset", "clip_id", "label", "score", "threshold"]


def errors_in_validation(model: Model) -> Counter[str]:
    """Return the counts of `count_errors`, summed over the cards that record them."""
    counts: Counter[str] = Counter()
    for card in model.cards.values():
        counts.update(card["rules"]["score"].get("validation") or {})
    return counts


def errors_in_test(model: Model) -> Counter[str]:
    """Return the same counts for the test clips of its training datasets, if a workspace holds this model's scores."""
    first = next(iter(model.cards.values()))
    paths = [path for workspace in model.workspaces() if (path := workspace.scores(first["run"])).exists()]
    counts: Counter[str] = Counter()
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
        counts.update(count_errors(own))
    return counts
