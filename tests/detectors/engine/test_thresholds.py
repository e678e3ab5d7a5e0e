"""Thresholds and calibration."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm

from detectors.engine.thresholds import clip_probability, decide, fit_rules, fit_threshold
from tests.detectors.training import recipe_of


def crops_of(scores, labels, clips=None):
    clips = np.arange(len(scores)) if clips is None else clips
    return pd.DataFrame({"dataset": "d", "clip_id": clips, "group": clips, "label": labels, "score": scores})


def threshold_of(crops):
    return fit_threshold(crops["score"].to_numpy(), crops["label"].to_numpy(), clips=crops["clip_id"].to_numpy())[0]


def rules_of(crops, detector="mesonet"):
    return fit_rules(crops[["score"]], crops, recipe_of(detector))


def probabilities(crops, asked):
    return decide(pd.DataFrame({"score": asked}), rules_of(crops))["probability"].to_numpy()


def test_the_threshold_lies_midway_between_the_classes():
    assert threshold_of(crops_of([1.0, 3, 6, 10], [0, 0, 1, 1])) == 5
    assert threshold_of(crops_of(expit([-1.0, 1, 3, 5]), [0, 0, 1, 1])) == pytest.approx(expit(2))


def test_the_threshold_ignores_the_share_of_fakes_and_the_number_of_crops():
    reals, fakes = np.random.default_rng(0).normal([[0], [1]], size=(2, 10))
    expected = threshold_of(crops_of([*reals, *fakes], [0] * 10 + [1] * 10))
    mostly_fake = crops_of([*reals, *np.tile(fakes, 9)], [0] * 10 + [1] * 90)
    assert threshold_of(mostly_fake) == pytest.approx(expected)
    long_clip = crops_of(reals[0] + np.linspace(-9, 9, 50), 0, clips=0)
    assert threshold_of(pd.concat([mostly_fake, long_clip])) == pytest.approx(expected)


@pytest.mark.integration
@pytest.mark.parametrize("clips", [4, 40])
def test_without_fakes_one_new_real_clip_in_twenty_is_flagged(clips):
    samples = np.random.default_rng(0).normal(10, size=(150, clips))
    thresholds = [threshold_of(crops_of(sample, 0)) for sample in samples]
    assert norm(10).sf(thresholds).mean() == pytest.approx(0.05, abs=0.015)


@pytest.mark.parametrize("detector", ["mesonet", "sdda"])
@pytest.mark.parametrize("seed", range(4))
def test_the_probability_is_one_half_at_the_threshold(detector, seed):
    rng, clips = np.random.default_rng(seed), np.arange(12).repeat(3)
    evidence = rng.normal(2.0 * (clips > 3))
    rules = rules_of(crops_of(expit(evidence) if seed % 2 else evidence, (clips > 3).astype(int), clips), detector)
    for step in (-1e-6, 1e-6):
        asked = pd.DataFrame({"score": rules["score"]["threshold"] + step + np.array([-1e-5, 1e-5])})
        assert (clip_probability(asked, rules) > 0.5) == (step > 0)
        assert (decide(asked, rules)["probability"] > 0.5).tolist() == [False, True]


def test_constant_scores_have_no_threshold():
    crops = crops_of([0.7, 0.7, 0.7 + 1e-8, 0.7], [0, 0, 1, 1])
    assert decide(crops[["score"]], rules_of(crops)).isna().all(axis=None)
    assert threshold_of(crops.assign(score=[1e-20, 2e-20, 8e-20, 9e-20])) == pytest.approx(3.46e-20, 0.01, abs=0)


@pytest.mark.parametrize("squash", [lambda x: 7 * x + 30, lambda x: expit(3 * x - 4)], ids=["raw", "overconfident"])
def test_calibration_recovers_the_true_posterior(squash):
    labels = (np.arange(20_000) % 5 > 0).astype(int)
    evidence, asked = np.random.default_rng(0).normal(2 * labels - 1.0), np.array([-1.0, 0, 0.5, 2])
    found = probabilities(crops_of(squash(evidence), labels), squash(asked))
    np.testing.assert_allclose(found, expit(2 * asked), atol=0.02)


def test_few_clips_give_cautious_probabilities():
    labels = np.repeat([0, 1], 500)
    assert 0.5 < probabilities(crops_of(labels * 5.0, labels, clips=labels), [5.0])[0] < 0.8


def test_a_score_below_chance_is_not_flipped():
    labels = np.repeat([0, 1], 500)
    assert probabilities(crops_of(labels * -5.0, labels), [-5.0, 0]).tolist() == [0.5, 0.5]
