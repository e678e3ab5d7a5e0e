"""What changed between two versions of a dataset and of a run."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from reports.changes.datasets import DatasetVersion, common_test_set, list_changes
from reports.changes.runs import compare_scores


def version(rows, protocols=("main",)):
    clips = pd.DataFrame(rows, columns=["clip_id", "person", "label", "content", "split"]).assign(method=None)
    splits = pd.concat(clips[["clip_id", "split"]].assign(protocol=name, fold=0) for name in protocols)
    return DatasetVersion(clips.drop(columns="split"), splits)


def test_every_kind_of_change_is_listed_with_its_split():
    same = ("same", "li", 0, "0", "test")
    old = [same, ("a", "mei", 0, "1", "train"), ("b", "li", 0, "2", "test"), ("c", "li", 0, "3", "test")]
    new = [same, ("a", "mei", 0, "1", "test"), ("b", "li", 1, "2", "test"), ("c", "li", 0, "other", "test")]
    old, new = version([*old, ("d", "bo", 0, "4", "val")]), version([*new, ("e", "an", 1, "5", "train")])
    assert {tuple(vars(change).values()): names for change, names in list_changes(old, new).items()} == {
        ("clip", "added", "main: train", ""): ["e"],
        ("person", "added", "main: train", ""): ["an"],
        ("clip", "removed", "main: val", ""): ["d"],
        ("person", "removed", "main: val", ""): ["bo"],
        ("clip", "moved", "main: train → main: test", ""): ["a"],
        ("person", "moved", "main: train → main: test", ""): ["mei"],
        ("clip", "relabelled", "main: test", "label real → fake"): ["b"],
        ("clip", "replaced", "main: test", ""): ["c"],
    }
    assert common_test_set(old, new, "main")["clip_id"].tolist() == ["same"]
    assert not list_changes(version([same]), version([same], ["main", "another"]))
    assert {change.kind for change in list_changes(DatasetVersion.empty(), new)} == {"added"}
    assert common_test_set(DatasetVersion.empty(), new, "main").empty


def scores_of(people, gap):
    labels = np.tile([0, 1], people)
    rows = pd.DataFrame({"group": np.repeat(range(people), 2).astype(str), "label": labels})
    rows = rows.assign(
        clip_id=rows.index.astype(str), score=np.random.default_rng(0).normal(size=len(rows)) + gap * labels
    )
    constant = {"dataset": "d", "condition": "clean", "frame_index": 0, "seed": 0, "fold": 0, "leaks": False}
    return rows.assign(**constant, threshold=0.5, probability=0.5)


def test_a_new_test_person_changes_nothing_and_a_better_model_does():
    old, grown, better = scores_of(40, 1), scores_of(50, 1), scores_of(50, 2)
    grown.loc[len(old) :, "score"] = -9 * grown["label"]
    grown["group"] = "renamed " + grown["group"]
    assert roc_auc_score(grown["label"], grown["score"]) < roc_auc_score(old["label"], old["score"]) - 0.1
    unchanged, improved = (next(compare_scores(old, new, old)) for new in (grown, better))
    assert [unchanged[key] for key in ("change", "change_low", "change_high")] == pytest.approx([0, 0, 0], abs=1e-9)
    assert (improved["clips"], improved["change_low"] > 0) == (80, True)
    assert improved["after"] == pytest.approx(roc_auc_score(old["label"], better["score"][: len(old)]))
    assert not list(compare_scores(old, better, old[:0]))
