"""Simulates scores whose true metrics are known."""

import pandas as pd

from reports.metrics.measuring import TEXTS, clip_scores, measure
from reports.scores.results import DatasetFacts, Results, RunFacts

NO_SHORTCUT = pd.DataFrame(
    {"probe": ["metadata"], "method": "all", "auc": 0.55, "n_clips": 30, "verdict": "none found"}
)
SHORTCUT = pd.concat([NO_SHORTCUT, NO_SHORTCUT.assign(method="a", auc=0.99, verdict="shortcut")], ignore_index=True)
PERSON, CLIP, CROP = 0.5, 0.5, 0.7
"""The standard deviations of the noise that each person, clip and crop adds to a score."""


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


def results_of(runs, role="target", rendered=False, probes=NO_SHORTCUT, about=None, **more):
    """Returns the results of one protocol. `runs` holds each recipe's scores, and `about` other facts of its run."""
    defaults = {"detector": "mesonet", "supervision": "true fakes", "pretraining": "none", "trained_on": "d"}
    facts = [
        RunFacts("p", name, measured=measured(scores), **defaults | (about or {}).get(name, {}))
        for name, scores in runs.items()
    ]
    names = {name for scores in runs.values() for name in scores["dataset"].unique()}
    datasets = {name: DatasetFacts(rendered, {"rejects": 2}, probes) for name in sorted(names)}
    return Results(facts, datasets, {"p": dict.fromkeys(datasets, role)}, **more)
