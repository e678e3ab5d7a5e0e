import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from reports.metrics.definitions import METRICS
from reports.metrics.statistics import compare, holm
from tests.reports.recomputing import by_seed
from tests.reports.simulating import CLIP, CROP, PERSON, measured, simulated

CLEAN = "d", "clean", "frame"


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


@pytest.mark.parametrize(("people", "folds", "gap"), [(10, 5, 1.0), (40, 1, 1.0), (20, 1, 2.5)])
def test_intervals_cover_the_truth(people, folds, gap):
    """The truth is what a test set of this shape gives on average: one pair in `people / folds` is of one person."""
    own, other = (norm.cdf(gap / np.sqrt(2 * (CLIP**2 + CROP**2 + person**2))) for person in (0, PERSON))
    auc = other + (own - other) * folds / people
    recall = norm.cdf(gap / 2 / np.sqrt(PERSON**2 + CLIP**2 + CROP**2))
    rng, covered = np.random.default_rng(people), []
    for _ in range(120):
        row = measured(simulated(rng, gap, people, folds, crops=3, methods=["a"])).rows[0]
        covered.append(
            [row["auc_low"] <= auc <= row["auc_high"], row["accuracy_low"] <= recall <= row["accuracy_high"]]
        )
    print(np.mean(covered, 0))
    assert 0.9 <= np.mean(covered) <= 0.98


def test_a_paired_test_sees_a_small_steady_gain_and_no_chance_one():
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


def test_holm():
    found = holm(pd.Series([0.04, 0.01, np.nan, 0.03, 0.5]))
    np.testing.assert_allclose(found, [0.09, 0.04, np.nan, 0.09, 0.5])
