"""Metrics, intervals and paired tests, on simulated scores."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, t

from reports.metrics.definitions import METRICS
from reports.metrics.statistics import compare, holm
from tests.reports.recomputing import by_seed
from tests.reports.simulating import CLIP, CROP, PERSON, measured, simulated

CLEAN = "d", "clean", "frame"


@pytest.mark.integration
@pytest.mark.parametrize("digits", [0, 1, 9])
def test_every_metric_agrees_with_scikit_learn(digits):
    scores = simulated(np.random.default_rng(digits), 1.0, people=8, folds=2, crops=30, seeds=2)
    scores["score"] = scores["score"].round(digits).mask(scores.index % 17 == 0)
    rows = measured(scores).rows
    assert len(rows) == 6
    for row in rows:
        expected = by_seed(scores, row["level"], row["method"])
        assert [row[name] for name in METRICS] == pytest.approx(expected.mean()[list(METRICS)].tolist())
        assert [row[f"{name}_sd"] for name in METRICS] == pytest.approx(expected.std()[list(METRICS)].tolist())
        assert row["auc_low"] <= row["auc"] <= row["auc_high"]


def test_models_are_not_pooled():
    scores = simulated(np.random.default_rng(0), 50.0)
    row = measured(scores.assign(score=scores["score"] + 1000 * scores["fold"])).rows[0]
    assert row["auc"] == pytest.approx(1) and 0.6 < row["auc_low"] < 0.8


def test_one_class_is_undefined_and_counted():
    scores = simulated(np.random.default_rng(0), 1.0).query("label == 1")
    row = measured(scores.assign(score=scores["score"].mask(scores["frame_index"] == 0))).rows[0]
    assert "auc" not in row and (row["folds"], row["clips"], row["crops"], row["unscored"]) == (0, 20, 100, 20)


@pytest.mark.integration
@pytest.mark.parametrize(("people", "folds", "gap"), [(10, 5, 1.0), (40, 1, 1.0), (20, 1, 2.5)])
def test_intervals_cover_the_truth(people, folds, gap):
    """The true AUC allows for the one pair in `people / folds` whose real and fake clip show the same person."""
    own, other = (norm.cdf(gap / np.sqrt(2 * (CLIP**2 + CROP**2 + person**2))) for person in (0, PERSON))
    auc = other + (own - other) * folds / people
    recall = norm.cdf(gap / 2 / np.sqrt(PERSON**2 + CLIP**2 + CROP**2))
    rng, covered = np.random.default_rng(people), []
    for _ in range(120):
        row = measured(simulated(rng, gap, people, folds, crops=3, methods=["a"])).rows[0]
        covered.append(
            [row["auc_low"] <= auc <= row["auc_high"], row["accuracy_low"] <= recall <= row["accuracy_high"]]
        )
    assert 0.9 <= np.mean(covered) <= 0.98


@pytest.mark.integration
def test_a_paired_test_finds_a_small_consistent_gain_and_rarely_a_chance_one():
    rng = np.random.default_rng(0)
    scores = simulated(rng, 1.0, people=20, folds=1)
    first = measured(scores).estimates[CLEAN]
    better = measured(scores.assign(score=scores["score"] + 0.1 * scores["label"])).estimates[CLEAN]
    low, high = (bound[0] for bound in first.bounds())
    found = compare(better, first, "auc")
    assert found["p"] < 0.001 and 0 < found["change_low"] < found["change_high"] < (high - low) / 2
    assert compare(first, first, "auc")["p"] == 1
    rivals = [measured(simulated(rng, 1.0, 12, 1, methods=["a"])).estimates[CLEAN] for _ in range(60)]
    assert np.mean([compare(a, b, "auc")["p"] < 0.05 for a, b in zip(rivals[::2], rivals[1::2], strict=True)]) < 0.15


def test_an_interval_includes_the_variance_over_seeds():
    scores = simulated(np.random.default_rng(0), 1.0, people=60, folds=1, seeds=4)
    steady = measured(scores).rows[0]
    erratic = measured(scores.assign(score=scores["score"] + scores["label"] * (scores["seed"] - 1.5) / 2)).rows[0]
    seeds_alone = 2 * t.ppf(0.975, 3) * erratic["auc_sd"] / np.sqrt(4)
    assert erratic["auc_high"] - erratic["auc_low"] == pytest.approx(seeds_alone, rel=0.2)
    assert steady["auc_high"] - steady["auc_low"] < seeds_alone / 3


@pytest.mark.integration
def test_a_method_is_compared_with_the_real_clips_of_the_same_people():
    """The score knows nothing of forgery. It is only higher for the collection of footage that method `a` used."""
    scores = simulated(np.random.default_rng(0), 0.0, people=40, folds=1)
    collection = np.where(scores["person"] < 10, "a", "b")
    scores = scores.assign(score=scores["score"] + 10 * (collection == "a"))
    scores = scores[(scores["label"] == 0) | (scores["method"] == collection)]
    row = measured(scores).rows[1]
    assert (row["method"], row["reals"], row["clips"]) == ("a", "same people", 20)
    assert row["auc"] == pytest.approx(by_seed(scores.query("person < 10"))["auc"].item())
    unnamed = measured(scores.assign(group=scores["clip_id"])).rows[1]
    assert (unnamed["reals"], unnamed["clips"]) == ("all", 50) and row["auc"] < 0.7 < 0.8 < unnamed["auc"]


def test_a_method_named_all_has_a_row_of_its_own():
    scores = simulated(np.random.default_rng(0), 1.0, methods=("all", "b"))
    rows = pd.DataFrame(measured(scores).rows).query("level == 'frame'").set_index("method")
    assert rows["clips"].to_dict() == {"all": 30, "all (the method)": 20, "b": 20}
    assert rows.loc["all", "auc"] == pytest.approx(by_seed(scores)["auc"].item())


@pytest.mark.integration
def test_the_confusion_matrix_counts_a_crop_once_however_many_models_scored_it():
    once = simulated(np.random.default_rng(0), 1.0, folds=1, seeds=2)
    row = measured(pd.concat([once.assign(fold=fold) for fold in range(3)], ignore_index=True)).rows[0]
    assert row["true_negatives"] + row["false_positives"] == pytest.approx(60)
    assert row["true_positives"] + row["false_negatives"] == pytest.approx(120)


def test_a_constant_model_counts_as_chance_among_others():
    scores = simulated(np.random.default_rng(0), 50.0, folds=2)
    broken = scores["fold"] == 0
    row = measured(
        scores.assign(score=scores["score"].mask(broken, 3), threshold=scores["threshold"].mask(broken))
    ).rows[0]
    assert (row["auc"], row["constant_models"]) == (pytest.approx(0.75), 1) and np.isnan(row["balanced_accuracy"])


def test_holm():
    found = holm(pd.Series([0.04, 0.01, np.nan, 0.03, 0.5]))
    np.testing.assert_allclose(found, [0.09, 0.04, np.nan, 0.09, 0.5])
