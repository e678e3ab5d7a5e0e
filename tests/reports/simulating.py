"""Scores whose truth is known."""

import pandas as pd

from detectors.recipe import recipe_types
from reports.metrics.measuring import TEXTS, clip_scores, measure
from reports.scores.results import DatasetFacts, Results, RunFacts

PROBES = pd.DataFrame({"probe": ["metadata"], "method": "all", "auc": 0.99, "n_clips": 30, "verdict": "shortcut"})
PERSON, CLIP, CROP = 0.5, 0.5, 0.7
"""The deviations of a score's three parts."""


def simulated(rng, gap, people=10, folds=5, crops=6, seeds=1, conditions=("clean",), methods=("a", "b")):
    """Each person has a real clip and a fake by each method, whose scores lie higher by `gap`."""
    levels = {"condition": conditions, "seed": range(seeds), "person": range(people), "method": (None, *methods)}
    rows = pd.MultiIndex.from_product([*levels.values(), range(crops)], names=[*levels, "frame_index"]).to_frame(
        index=False
    )
    clip = rows.index // crops % (people * (1 + len(methods)))
    rows["label"] = rows["method"].notna().astype(int)
    noise = rng.normal(0, PERSON, people)[rows["person"]] + rng.normal(0, CLIP, clip.max() + 1)[clip]
    rows["score"] = gap * rows["label"] + noise + rng.normal(0, CROP, len(rows))
    names = {"dataset": "d", "clip_id": "clip-" + clip.astype(str), "group": "person-" + rows["person"].astype(str)}
    return rows.assign(**names, fold=rows["person"] % folds, leaks=False, threshold=gap / 2, probability=0.5)


def measured(scores):
    scores = scores.astype(dict.fromkeys(TEXTS, "category"))
    return measure(scores, clip_scores(scores))


def results_of(runs, role="target", rendered=False, **more):
    """`runs` holds each recipe's parameters and scores."""
    facts = [
        RunFacts(
            "p", name, values["detector"], "", "", "d", recipe_types()[values["detector"]](**values), measured(scores)
        )
        for name, (values, scores) in runs.items()
    ]
    return Results(facts, {"d": DatasetFacts(rendered, {"rejects": 2}, PROBES)}, {"p": {"d": role}}, **more)
