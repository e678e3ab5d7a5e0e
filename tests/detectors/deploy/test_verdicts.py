"""Verdicts from crop scores."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from detectors.deploy.verdicts import stretches, verdict_of


def rule(threshold, slope=1.0):
    """A rule with no validation clips, as version 0.1 stored it."""
    intercept = -slope * threshold
    return {"threshold": threshold, "calibration": {"of_logit": False, "slope": slope, "intercept": intercept}}


def test_the_probability_is_that_of_the_mean_score():
    found = verdict_of([pd.DataFrame({"score": [-1.0, -1, -1, 9]})], [{"score": rule(1)}])
    assert (found.verdict, found.score, found.crops) == ("fake", 1.5, 4)
    assert found.probability == pytest.approx(expit(0.5))


def test_a_score_between_the_thresholds_is_unsure_and_says_so():
    kept = {"clips": {"real": {f"p{n}": [float(n)] for n in range(39)}}}
    found = [verdict_of([pd.DataFrame({"score": [s]})], [{"score": rule(20) | kept}]) for s in (32.0, 37.0, 37.1)]
    assert [one.verdict for one in found] == ["real", "unsure", "fake"]
    assert found[1].reason == "the score 37.000 lies between the thresholds for real (32.000) and fake (37.000)"


def test_a_clip_without_sound_or_motion_is_judged_by_the_first_stage():
    rules = [{"score": rule(9), "visual": rule(1)}]
    found = [verdict_of([pd.DataFrame({"score": [5.0], "visual": 5, "audio": a})], rules) for a in (np.nan, 5)]
    assert [(one.first_verdict, one.verdict) for one in found] == [("fake", "fake"), ("fake", "real")]


def test_a_model_no_better_than_chance_is_unsure():
    found = verdict_of([pd.DataFrame({"score": [5.0]})], [{"score": rule(0, slope=0)}])
    assert found.verdict == "unsure" and "chance" in found.reason


def test_a_model_validated_without_fakes_has_no_probability():
    found = verdict_of([pd.DataFrame({"score": [5.0]})], [{"score": {"threshold": 4, "calibration": None}}])
    assert (found.verdict, found.probability) == ("fake", None)


def test_stretches_end_halfway_to_the_next_crop_and_do_not_span_long_gaps():
    flagged = np.array([1, 1, 0, 1, 1, 1], bool)
    assert stretches(np.array([0.0, 1, 2, 3, 4, 20]), flagged) == [(0, 1.5), (2.5, 4.5), (19.5, 20)]
