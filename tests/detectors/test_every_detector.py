"""What holds for every registered detector."""

import numpy as np
import pandas as pd
import pytest

from detectors.data.conditions import CLEAN, Condition
from detectors.deploy.cards import read_card
from detectors.deploy.saving import load_model, save_model
from detectors.engine.onnx_runtime import accelerate
from detectors.engine.scoring import score_crops
from detectors.engine.thresholds import decide
from detectors.recipe import recipe_types
from tests.detectors.training import CPU, recipe_of, same_weights, trained

CASES = [
    *((name, {}) for name in recipe_types()),
    ("han-multimodal", {"fusion": "feature", "adversarial_weight": 0.5}),
    ("sdda", {"targets": "frozen", "spectrum": "standard"}),
    *((name, {"true_fakes": True}) for name in ("fatnet-style", "mouth", "dynamics")),
]
ONE_CLASS = [name for name, kind in recipe_types().items() if kind.model_construct().one_class]
# One of each kind of optimiser, sampler and state.
RESUMED = ["han-multimodal", "layernorm-tuned", "sbi", "sdda", "av-sync", "ganomaly", "cutpaste"]


@pytest.mark.parametrize(("name", "changes"), CASES)
def test_fit_save_load_score(tmp_path, data, name, changes):
    detector, facts = trained(data, name, augment=True, **changes)
    save_model(tmp_path / "model", detector, facts)
    loaded = load_model(tmp_path / "model", CPU)
    scores = score_crops(loaded, data.test)
    assert len(scores) == len(data.test) and scores["score"].nunique() > 5
    pd.testing.assert_frame_equal(scores, score_crops(detector, data.test), check_exact=True)
    assert decide(scores, read_card(tmp_path / "model")["rules"])["probability"].between(0, 1).all()

    for condition in (CLEAN, Condition("noise", 3)):
        together = score_crops(loaded, data.test, condition)
        for row in (0, 5, 17):
            alone = score_crops(loaded, data.test.where(data.test.rows.index == row), condition)
            np.testing.assert_allclose(alone.iloc[0], together.iloc[row], rtol=1e-4, atol=1e-5)

    if not recipe_of(name, **changes).one_class:  # The others repeat in the test of what reaches them.
        assert same_weights(detector, trained(data, name, augment=True, **changes)[0])
    assert not same_weights(detector, trained(data, name, seed=1, augment=True, **changes)[0])


@pytest.mark.parametrize("name", ["han-visual", "han-multimodal", "sdda", "draem", "patchcore", "diffusion-ad"])
def test_the_fast_runtime_gives_the_same_scores(data, name):
    detector = trained(data, name)[0]
    expected = score_crops(detector, data.test)
    score_crops(accelerate(detector), data.test.at_most(1))
    for network in detector.networks:  # PyTorch would now give other scores.
        next(w for w in detector.get_submodule(network).parameters() if w.ndim == 4).data.zero_()
    pd.testing.assert_frame_equal(score_crops(detector, data.test), expected, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("name", RESUMED)
def test_a_killed_training_resumes_from_its_last_epoch(tmp_path, data, name, monkeypatch):
    from detectors.engine import training

    whole, whole_facts = trained(data, name, epochs=3)
    train_epoch, epochs, kills = training._train_epoch, [], [3]

    def mortal(detector, *arguments):
        if detector.recipe.epochs == 3:
            epochs.append(arguments[-1])
            if arguments[-1] in kills:
                raise KeyboardInterrupt(kills.pop())
        return train_epoch(detector, *arguments)

    monkeypatch.setattr(training, "_train_epoch", mortal)
    with pytest.raises(KeyboardInterrupt):
        trained(data, name, checkpoint=tmp_path / "a.checkpoint", epochs=3)
    resumed, facts = trained(data, name, checkpoint=tmp_path / "a.checkpoint", epochs=3)
    assert epochs == [1, 2, 3, 3]
    assert same_weights(whole, resumed) and facts == whole_facts


@pytest.mark.parametrize("name", ONE_CLASS)
def test_no_fake_reaches_a_one_class_detector(data, name):
    reals = type(data)(**{split: crops.where(crops.rows["label"] == 0) for split, crops in vars(data).items()})
    (first, facts), (second, real_facts) = trained(data, name), trained(reals, name)
    assert same_weights(first, second)
    assert facts["rules"]["score"]["threshold"] == pytest.approx(real_facts["rules"]["score"]["threshold"], rel=1e-4)
    assert real_facts["rules"]["score"]["calibration"] is None
