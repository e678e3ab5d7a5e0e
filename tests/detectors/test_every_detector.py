"""Properties that every registered detector must have."""

from dataclasses import replace
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from assets.versioning.fingerprints import VERSIONS
from detectors.check.data import generated_splits
from detectors.check.recipes import checked_detectors
from detectors.data.conditions import CLEAN, Condition
from detectors.deploy.cards import read_card
from detectors.deploy.saving import load_model, save_model
from detectors.engine.onnx_runtime import accelerate
from detectors.engine.scoring import score_crops
from detectors.engine.thresholds import decide
from detectors.recipe import recipe_types
from tests.detectors.training import CPU, recipe_of, same_weights, trained
from tests.golden import check_golden

pytestmark = pytest.mark.integration

CASES = [
    *((name, {}) for name in checked_detectors()),
    ("han-multimodal", {"fusion": "feature", "adversarial_weight": 0.5}),
    ("lip-texture", {"true_fakes": False}),
    ("sdda", {"targets": "frozen", "spectrum": "standard"}),
    *((name, {"true_fakes": True}) for name in ("fatnet-style", "mouth", "dynamics")),
]
ONE_CLASS = [name for name in checked_detectors() if recipe_types()[name].model_construct().one_class]
# One of each kind of optimiser, sampler and state.
RESUMED = ["han-multimodal", "layernorm-tuned", "sbi", "sdda", "av-sync", "ganomaly", "cutpaste"]


@pytest.fixture(scope="module")
def data():
    """Generated crops, so that the golden outputs do not depend on rendering or extraction."""
    with generated_splits() as splits:
        yield splits


def check_outputs(name, changes, detector, facts, data):
    """Compares the loss, the threshold and the scores with those stored for the detector's version."""
    values = {"loss": [row["loss"] for row in facts["history"]], "threshold": facts["rules"]["score"]["threshold"]}
    for condition in (CLEAN, Condition("noise", 3)):
        values[condition.name] = [
            float(f"{s:.6g}") for s in score_crops(detector, data.test.thinned(1), condition)["score"]
        ]
    version = VERSIONS["train"], VERSIONS["score"], detector.recipe.version
    check_golden(
        Path(__file__).with_name("golden.json"), " ".join([name, *changes]), version, values, rel=2e-3, abs=2e-5
    )


@pytest.mark.parametrize(("name", "changes"), CASES)
def test_fit_save_load_score(tmp_path, data, name, changes, monkeypatch):
    monkeypatch.setattr("detectors.engine.devices.uses_bfloat16", lambda *_: False)  # Only some CPUs have it.
    detector, facts = trained(data, name, augment=True, **changes)
    check_outputs(name, changes, detector, facts, data)
    save_model(tmp_path / "model", detector, facts)
    loaded = load_model(tmp_path / "model", CPU)
    scores = score_crops(loaded, data.test)
    assert len(scores) == len(data.test) and scores["score"].nunique() > 5
    pd.testing.assert_frame_equal(scores, score_crops(detector, data.test), check_exact=True)
    saved_rules = read_card(tmp_path / "model")["rules"]
    pd.testing.assert_frame_equal(decide(scores, saved_rules), decide(scores, facts["rules"]))

    for condition in (CLEAN, Condition("noise", 3)):
        together = score_crops(loaded, data.test, condition)
        for row in (0, 5, 17):
            alone = score_crops(loaded, data.test.where(data.test.rows.index == row), condition)
            np.testing.assert_allclose(alone.iloc[0], together.iloc[row], rtol=1e-4, atol=1e-5)

    if not recipe_of(name, **changes).one_class:  # A test below repeats the one-class trainings.
        assert same_weights(detector, trained(data, name, augment=True, **changes)[0])
    assert not same_weights(detector, trained(data, name, seed=1, augment=True, **changes)[0])


@pytest.mark.parametrize(
    "name", ["han-visual", "han-multimodal", "sdda", "draem", "patchcore", "diffusion-ad", "lip-texture"]
)
def test_onnx_runtime_gives_the_same_scores(data, name):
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

    def interrupted(detector, *arguments):
        if detector.recipe.epochs == 3:
            epochs.append(arguments[-1])
            if arguments[-1] in kills:
                raise KeyboardInterrupt(kills.pop())
        return train_epoch(detector, *arguments)

    monkeypatch.setattr(training, "_train_epoch", interrupted)
    with pytest.raises(KeyboardInterrupt):
        trained(data, name, checkpoint=tmp_path / "a.checkpoint", epochs=3)
    resumed, facts = trained(data, name, checkpoint=tmp_path / "a.checkpoint", epochs=3)
    assert epochs == [1, 2, 3, 3]
    assert same_weights(whole, resumed) and facts == whole_facts


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:9000] + bytes(64) + data[9064:]])
def test_a_damaged_checkpoint_is_reported_and_not_used(tmp_path, data, damage, capsys):
    checkpoint = tmp_path / "a.checkpoint"
    whole = trained(data, "mesonet", checkpoint=checkpoint, epochs=2)[0]
    checkpoint.write_bytes(damage(checkpoint.read_bytes()))
    assert same_weights(whole, trained(data, "mesonet", checkpoint=checkpoint, epochs=2)[0])
    assert "a.checkpoint is damaged" in capsys.readouterr().err


@pytest.mark.parametrize("name", ONE_CLASS)
def test_fakes_affect_a_one_class_detector_only_through_the_selected_epoch(data, name):
    """Training with fakes at hand, where validation selects the last epoch, must equal training with none."""
    epochs = 2 if recipe_of(name).epochs else 0
    reals = SimpleNamespace(train=data.train.reals(), val=data.val.reals())
    clean, clean_facts = trained(reals, name, epochs=epochs)
    assert clean_facts["epoch_rule"] == "last" and clean_facts["rules"]["score"]["calibration"] is None
    with mock.patch("detectors.engine.training.roc_auc_score", side_effect=count(0.5, 0.01)):
        mixed, facts = trained(data, name, epochs=epochs, choose_epoch=True)
    assert (facts["epoch"], facts["epoch_rule"]) == (epochs, "best validation AUC")
    assert same_weights(clean, mixed)
    assert facts["rules"]["score"]["threshold"] == pytest.approx(clean_facts["rules"]["score"]["threshold"], rel=1e-4)


@pytest.mark.parametrize("name", ["sdda", "ae-cnn"])
def test_the_epoch_with_the_best_validation_auc_is_kept(data, name):
    """Swapping the validation labels reverses the ranking of the epochs, so one training must keep the first."""
    swapped = replace(data.val, rows=data.val.rows.assign(label=1 - data.val.rows["label"]))
    kept = []
    for val in (data.val, swapped):
        detector, facts = trained(SimpleNamespace(train=data.train, val=val), name, epochs=2, lr=0.02)
        aucs = [row["val_auc"] for row in facts["history"]]
        assert roc_auc_score(val.rows["label"], score_crops(detector, val)["score"]) == max(aucs) > min(aucs)
        kept.append(facts["epoch"])
    assert sorted(kept) == [1, 2]
