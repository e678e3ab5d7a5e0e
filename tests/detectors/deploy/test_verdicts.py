"""Verdicts from crop scores."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from detectors.deploy.verdicts import stretches, verdict_of


def rule(threshold, slope=1.0, half_at=None):
    """A rule whose probability is 0.5 at `half_at`, by default its threshold."""
    intercept = -slope * (threshold if half_at is None else half_at)
    return {"threshold": threshold, "calibration": {"of_logit": False, "slope": slope, "intercept": intercept}}


def test_the_probability_is_that_of_the_mean_score():
    found = verdict_of([pd.DataFrame({"score": [-1.0, -1, -1, 9]})], [{"score": rule(1)}])
    assert (found.verdict, found.score, found.crops) == ("fake", 1.5, 4)
    assert found.probability == pytest.approx(expit(0.5))


def test_a_verdict_never_contradicts_its_probability():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(24):
        models, lacking = rng.integers(1, 4), rng.random(4) < 0.5
        scores = [pd.DataFrame(rng.normal(size=(4, 3)), columns=["score", "visual", "audio"]) for _ in range(models)]
        for own in scores:
            own.loc[lacking, "score"], own.loc[lacking, "audio"] = own["visual"], np.nan
        rules = [{name: rule(*rng.normal([0, 4, 0])) for name in ("score", "visual")} for _ in range(models)]
        found = verdict_of(scores, rules)
        above = (found.probability > 0.5, found.score >= found.threshold)
        assert found.verdict == {(True, True): "fake", (False, False): "real"}.get(above, "unsure")
        seen.add(found.verdict)
    assert seen == {"real", "fake", "unsure"}


def test_a_model_no_better_than_chance_is_unsure():
    found = verdict_of([pd.DataFrame({"score": [5.0]})], [{"score": rule(0, slope=0)}])
    assert found.verdict == "unsure" and "chance" in found.reason


def test_a_model_validated_without_fakes_has_no_probability():
    found = verdict_of([pd.DataFrame({"score": [5.0]})], [{"score": {"threshold": 4, "calibration": None}}])
    assert (found.verdict, found.probability) == ("fake", None)


def test_stretches_end_halfway_to_the_next_crop_and_do_not_span_long_gaps():
    flagged = np.array([1, 1, 0, 1, 1, 1], bool)
    assert stretches(np.array([0.0, 1, 2, 3, 4, 20]), flagged) == [(0, 1.5), (2.5, 4.5), (19.5, 20)]
