"""The two thresholds of a verdict, and the error rates that go with them."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm

from detectors.deploy.conformal import calibration_people, clip_verdicts, validation_verdicts
from detectors.deploy.footage_quality import quality_ranges, unfamiliar_quality
from detectors.deploy.model_card import error_rates, verdict_limits
from detectors.engine.thresholds import KEPT_CLIPS, KEPT_PEOPLE, fit_rules
from tests.detectors.training import recipe_of


def rules_of(reals, fakes=(), people=None, detector="mesonet", first=0):
    """Fits rules as they are after saving. By default, the nth real clip and the nth fake show person `first + n`."""
    groups = np.concatenate([np.arange(len(reals)) if people is None else people, np.arange(len(fakes))]) + first
    rows = pd.DataFrame({"score": [*reals, *fakes], "label": [0] * len(reals) + [1] * len(fakes), "group": groups})
    rows = rows.assign(dataset="d", clip_id=rows.index)
    return json.loads(json.dumps(fit_rules(rows[["score"]], rows, recipe_of(detector))))


def normal(count, mean=0):
    """Returns evenly spaced quantiles, which stand for a large sample."""
    return norm(mean).ppf((np.arange(count) + 0.5) / count)


def fake_above(*rules):
    return clip_verdicts(np.zeros(len(rules)), rules)["fake_above"].item()


@pytest.mark.parametrize(("people", "allowed"), [(20, 1), (39, 1), (40, 2), (61, 3)])
def test_at_most_one_person_in_twenty_is_called_fake_whoever_is_new(people, allowed):
    """Leaving out each person in turn gives the exact rate, for scores of any distribution."""
    scores = np.random.default_rng(people).standard_cauchy(people)
    rules = rules_of(scores, detector="sdda")
    everyone, called = rules["score"]["clips"]["real"], 0
    for person, own in everyone.items():
        rules["score"]["clips"] = {"real": {other: kept for other, kept in everyone.items() if other != person}}
        called += clip_verdicts(own, [rules])["verdict"].item() == "fake"
    assert called == allowed <= 0.05 * people


def test_many_clips_of_one_person_count_as_one_person():
    scores = np.arange(39.0)
    crowded = rules_of([*scores, *[0.0] * 50], people=[*range(39), *[0] * 50])
    assert fake_above(crowded) == fake_above(rules_of(scores)) == 37
    few = rules_of(normal(24), people=np.arange(24) % 3)
    assert fake_above(few) > normal(24).max() and "validated on 3 people" in verdict_limits([few])[0]
    assert fake_above(rules_of(normal(24), people=[0] * 24)) == np.inf


def test_folds_pool_their_people_whatever_the_scale_of_each_model():
    """Each fold has 8 people, too few alone. Of all 40, only the top score may be passed by a real clip."""
    scales = [lambda x: x, lambda x: 100 * x + 7, np.exp, lambda x: x**3, lambda x: x - 50]
    evidence = np.linspace(-2, 2, 40)
    rules = [rules_of(scale(evidence[k::5]), first=8 * k) for k, scale in enumerate(scales)]
    asked = np.column_stack([scale(evidence[-2] + np.array([-0.01, 0.01])) for scale in scales])
    found = clip_verdicts(asked, rules)
    assert found["verdict"].tolist() == ["unsure", "fake"] and calibration_people(rules) == 40
    assert (found["score"] > found["fake_above"]).tolist() == [False, True]


def test_more_seeds_are_not_more_people():
    rules = rules_of(normal(8))
    assert calibration_people([rules] * 6) == 8 and fake_above(*[rules] * 6) == pytest.approx(fake_above(rules))


@pytest.mark.parametrize("squash", [lambda x: x, expit], ids=["raw", "probability"])
@pytest.mark.parametrize("gap", [0.5, 1.6, 2.4, 8])
def test_few_clips_of_either_class_are_unsure(gap, squash):
    rules = rules_of(squash(normal(200)), squash(normal(200, gap)))
    reals, fakes = (clip_verdicts(squash(normal(1000, mean)), [rules])["verdict"] for mean in (0, gap))
    assert (reals == "fake").mean() <= 0.051 and max((reals == "unsure").mean(), (fakes == "unsure").mean()) < 0.16
    assert (fakes == "fake").mean() == pytest.approx(norm(gap).sf(max(1.645, gap / 2)), abs=0.015)
    assert (reals != "real").any() == (gap < 8)
    assert any("fakes real" in limit for limit in verdict_limits([rules])) == (gap < 2)


def test_a_score_above_every_real_clip_is_never_called_real():
    found = clip_verdicts([1.1], [rules_of([-1.0, 0, 1], [1.2, 1.4, 1.6])])
    assert found["verdict"].item() == "unsure"


def test_fakes_do_not_move_the_thresholds_of_a_one_class_detector():
    found = [clip_verdicts([0], [rules_of(normal(30), fakes, detector="sdda")]) for fakes in ((), normal(30, 1))]
    pd.testing.assert_frame_equal(*found)


def test_error_rates_leave_out_the_person_who_is_judged():
    """Under thresholds fitted on them, none of these 20 real clips would be called fake."""
    counts = validation_verdicts([rules_of([*normal(19), 50], [100.0 - n for n in range(19)] + [-5], detector="sdda")])
    rates = error_rates(counts)
    assert (rates["Real clips called fake"], rates["Fakes called real"]) == ("1 of 20 (5%)", "1 of 20 (5%)")
    assert rates["Fakes caught"] == "19 of 20 (95%)"


def test_a_rule_keeps_a_bounded_sample_and_no_names():
    kept = rules_of(normal(5000), people=np.arange(5000) % 500)["score"]["clips"]["real"]
    assert len(kept) == KEPT_PEOPLE and set(map(len, kept.values())) == {KEPT_CLIPS} and "7" not in kept


def test_a_face_is_unfamiliar_only_far_outside_the_range_of_every_model():
    def faces(size, sharpness):
        return pd.DataFrame({"face_size": size, "sharpness": sharpness, "contrast": 30, "dataset": "d"})

    ranges = [quality_ranges(faces([size, 200], [40, 90]).assign(clip_id=["a", "b"])) for size in (120, 150)]
    assert not list(unfamiliar_quality(faces([90, 90, 9], [25, 25, 900]), ranges))
    assert not list(unfamiliar_quality(faces([900], [170]), ranges))
    small, blurred = unfamiliar_quality(faces([70], [15]), ranges)
    assert "smaller" in small and "face size 70, against 120 to 200" in small and "blurred" in blurred
