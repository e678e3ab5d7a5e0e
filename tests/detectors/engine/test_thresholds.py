"""Thresholds and calibration."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import f1_score

from detectors.engine.thresholds import decide, fit_rules, fit_threshold
from tests.detectors.training import recipe_of


def probabilities(scores, labels, clips, asked):
    rows = pd.DataFrame({"dataset": "d", "clip_id": clips, "label": labels})
    rules = fit_rules(pd.DataFrame({"score": scores}), rows, recipe_of("mesonet"))
    return decide(pd.DataFrame({"score": asked}), rules)["probability"].to_numpy()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 10), st.integers(0, 1)), max_size=20))
def test_no_threshold_has_a_better_f1(pairs):
    tenths, labels = np.array([*pairs, (3, 0), (6, 1)]).T
    threshold, _ = fit_threshold(tenths / 10, labels, one_class=False)
    best = max(f1_score(labels, tenths >= cut) for cut in set(tenths))
    assert f1_score(labels, tenths / 10 >= threshold) == pytest.approx(best)


def test_the_threshold_is_a_midpoint():
    assert fit_threshold(np.array([0.1, 0.2, 0.6, 0.9]), np.array([0, 0, 1, 1]), False)[0] == pytest.approx(0.4)


def test_without_fakes_it_is_a_quantile():
    assert fit_threshold(np.arange(101.0), np.zeros(101, int), False) == (95, "95% quantile of validation reals")


@pytest.mark.parametrize("squash", [lambda x: 7 * x + 30, lambda x: expit(3 * x - 4)], ids=["raw", "overconfident"])
def test_calibration_recovers_the_true_posterior(squash):
    labels = (np.arange(20_000) % 5 > 0).astype(int)
    evidence, asked = np.random.default_rng(0).normal(2 * labels - 1.0), np.array([-1.0, 0, 0.5, 2])
    found = probabilities(squash(evidence), labels, np.arange(20_000), squash(asked))
    np.testing.assert_allclose(found, expit(2 * asked), atol=0.02)


def test_few_clips_claim_little_and_nothing_is_flipped():
    labels = np.repeat([0, 1], 500)
    assert 0.5 < probabilities(labels * 5.0, labels, labels, [5.0])[0] < 0.8
    assert probabilities(labels * -5.0, labels, np.arange(1000), [-5.0, 0]).tolist() == [0.5, 0.5]
