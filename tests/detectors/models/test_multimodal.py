"""The audio and motion branches, and their fusion."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from detectors.base import NotRun
from detectors.engine.scoring import score_crops
from detectors.engine.thresholds import decide
from detectors.engine.training import fit
from detectors.models.han.fusion import best_weights, fused_logits
from tests.detectors.training import CPU, recipe_of, trained, without


@torch.no_grad()
def found_delays(detector, crops, frames):
    """Delays the sound by `frames`, and returns the delay that the detector reports for each complete window."""
    whole = crops.one_per_window()
    delays = []
    for batch in detector.read(whole):
        windows = replace(batch.windows, mel=batch.windows.mel.roll(round(frames * 3.2), 2))
        delay = detector.score(replace(batch, windows=windows))["sound_delay_s"]
        delays += (delay[windows.paired.all(1)[windows.index]] * 25).tolist()
    return np.array(delays)


@pytest.mark.slow
def test_synchrony_recovers_an_offset_on_unseen_people(data):
    detector, _ = trained(data, "av-sync", epochs=25, epoch_size=None, lr=0.001)
    unseen = [crops.where(crops.rows["label"] == 0) for crops in (data.val, data.test)]
    for frames in (-5, 0, 3, 8):
        delays = np.concatenate([found_delays(detector, crops, frames) for crops in unseen])
        assert len(delays) == 6 and (np.abs(delays - frames) <= 1.01).sum() >= 5


@pytest.mark.parametrize("fusion", ["score", "feature"])
def test_a_missing_modality_is_left_out(data, fusion):
    detector, facts = trained(data, "han-multimodal", fusion=fusion)
    whole = score_crops(detector, data.test)
    assert whole.notna().all(axis=None) and (whole["score"] != whole["visual"]).any()

    lost = data.test.rows.index < 12
    mute = score_crops(detector, without(data.test, "audio", where=lost))
    assert mute["audio"].isna().tolist() == lost.tolist()
    np.testing.assert_allclose(mute[["visual", "motion"]], whole[["visual", "motion"]], atol=1e-5)
    np.testing.assert_allclose(mute["score"][~lost], whole["score"][~lost], atol=1e-5)

    stills = score_crops(detector, without(data.test, "audio", "motion", where=lost))
    np.testing.assert_allclose(stills["score"][lost], whole["visual"][lost], atol=1e-5)
    rules = facts["rules"]
    expected = np.where(lost, rules["visual"]["threshold"], rules["score"]["threshold"])
    decided = decide(stills, rules)
    assert decided["threshold"].tolist() == expected.tolist()
    assert decided["first_verdict"].tolist() == (stills["visual"] >= rules["visual"]["threshold"]).tolist()


@torch.no_grad()
def test_padding_is_never_read(data):
    detector, _ = trained(data, "han-multimodal")
    batch = next(detector.read(data.test))
    windows = batch.windows
    padding = ~windows.mask
    assert padding.any()
    mel = windows.mel.clone()
    mel[padding.any(1), :, 100:] = 5
    changed = replace(
        windows,
        mouths=windows.mouths.masked_fill(padding[..., None, None], 0.7),
        features=windows.features.masked_fill(padding[..., None], 9),
        mel=mel,
    )
    torch.testing.assert_close(detector.score(replace(batch, windows=changed)), detector.score(batch))


def test_a_modality_that_one_class_lacks_is_not_learned(data):
    mute = SimpleNamespace(**{name: without(c, "audio", where=c.rows["label"] == 1) for name, c in vars(data).items()})
    detector, facts = trained(mute, "han-multimodal")
    assert score_crops(detector, data.test)["audio"].isna().all()
    assert facts["notes"] == ["its audio branch is off, since training did not have that modality in both classes"]


def test_without_sound_synchrony_gives_no_score(data):
    with pytest.raises(NotRun):
        fit(recipe_of("av-sync"), without(data.train, "audio"), data.val, 0, CPU)
    detector, lost = trained(data, "av-sync")[0], data.test.rows.index < 6
    assert score_crops(detector, without(data.test, "audio", where=lost))["score"].isna().tolist() == lost.tolist()
    assert score_crops(detector, without(data.test, "audio"))["score"].isna().all()


def test_stage_c_starts_from_its_parents_and_leaves_the_encoders_frozen(data):
    parents = {"start_from": trained(data, "han-visual")[0], "sync_from": trained(data, "av-sync")[0]}
    recipe = recipe_of("han-multimodal", freeze_statistics=True, trunk_lr=1e-30, weight_decay=0.0)
    detector, _ = fit(recipe, data.train, data.val, 5, CPU, parents)
    torch.testing.assert_close(detector.trunk.state_dict(), parents["start_from"].trunk.state_dict())
    torch.testing.assert_close(detector.audio.encoders.state_dict(), parents["sync_from"].encoders.state_dict())
    assert not torch.equal(detector.head[1].weight, parents["start_from"].head[1].weight)


def test_score_fusion_renormalises():
    each = torch.tensor([[0.9, 0.2, 0.4]] * 3).logit()
    present = torch.tensor([[True, True, True], [True, False, True], [True, False, False]])
    fused = fused_logits(each, present, torch.tensor([0.6, 0.2, 0.2])).sigmoid()
    assert fused.tolist() == pytest.approx([0.66, 0.62 / 0.8, 0.9])


def test_fusion_weights_follow_validation_only_with_three_people(data):
    labels = torch.tensor([0.0, 1] * 4)
    each = torch.stack([torch.zeros(8), 2 - 4 * labels, 4 * labels - 2], 1)
    assert best_weights(each, torch.ones(8, 3, dtype=torch.bool), labels).tolist() == pytest.approx([0.1, 0, 0.9])
    assert trained(data, "han-multimodal")[0].weights.tolist() != pytest.approx([0.6, 0.2, 0.2])
    few = SimpleNamespace(train=data.train, val=data.val.where(data.val.rows["group"] != data.val.rows["group"][0]))
    detector, facts = trained(few, "han-multimodal")
    assert detector.weights.tolist() == pytest.approx([0.6, 0.2, 0.2]) and facts["epoch_rule"] == "last"
