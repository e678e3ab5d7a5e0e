"""Perturbations, attacks and self-blending."""

import cv2
import numpy as np
import pytest
import timm
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import binary_cross_entropy

from detectors.base import build
from detectors.check.data import generated_splits
from detectors.data.conditions import Condition
from detectors.data.loading import Needs, groups_of
from detectors.data.perturbations import FAMILIES, augment, change_for, noise, unchanged
from detectors.data.sampling import balanced_order, paired
from detectors.engine.attacks import attack, pgd
from detectors.engine.scoring import score_crops, score_together
from detectors.models.sbi.detector import SharpnessAware
from operadata.extraction.motion import OPENING
from tests.detectors.training import CPU, recipe_of, trained

WHOLE = Needs(256, windows=True)


def first(crops, change=unchanged, count=2, **options):
    return next(crops.where(crops.rows.index < count).batches(WHOLE, count, change=change, **options))


@pytest.mark.parametrize("family", FAMILIES)
def test_levels_grow_and_reach_every_branch(data, family):
    clean = first(data.test)
    batches = [first(data.test, change_for(Condition(family, level))) for level in range(1, 6)]
    errors = [(batch.images - clean.images).square().mean() for batch in batches]
    assert 0 < errors[0] < errors[2] < errors[4]
    before, after = clean.windows, batches[2].windows
    reaches_grey = family != "chroma"
    assert (not torch.equal(before.mouths, after.mouths)) == reaches_grey
    assert (not torch.equal(before.features[..., OPENING:], after.features[..., OPENING:])) == reaches_grey
    assert torch.equal(before.mel, after.mel) and torch.equal(clean.images, batches[2].clean)


def test_noise_has_its_variance_in_studio_range():
    rng, grey = np.random.default_rng(0), np.full((256, 256, 3), 128, np.uint8)
    colour = cv2.cvtColor(noise(0.002, grey, rng), cv2.COLOR_RGB2YCrCb) / 255 * [219, 224, 224] / 255
    assert colour.var((0, 1)) == pytest.approx(0.002, rel=0.03)
    assert (noise(0.002, grey[..., 0], rng) / 255 * 219 / 255).var() == pytest.approx(0.002, rel=0.03)


def test_a_crop_is_perturbed_alike_at_any_position_in_a_batch(data):
    noisy = change_for(Condition("noise", 3))
    forwards = first(data.test, noisy, 9)
    backwards = first(data.test, noisy, 9, order=np.arange(9)[::-1])
    assert torch.equal(forwards.images, backwards.images.flip(0))
    assert torch.equal(*(batch.windows.mouths[batch.windows.index[i]] for batch, i in ((forwards, 0), (backwards, 8))))


@pytest.mark.parametrize("name", ["mesonet", "han-multimodal", "av-sync", "dynamics"])
def test_one_pass_gives_the_same_scores_as_a_pass_per_condition(data, name):
    detector, crops = trained(data, name)[0].eval(), data.test.at_most(10)
    conditions = [Condition(), *(Condition(family, 4) for family in ("blocks", "noise", "jpeg"))]
    other = trained(data, name, seed=1)[0]
    others, together = score_together([other, detector], crops, conditions)
    assert others[conditions[2]].equals(score_crops(other, crops, conditions[2]))
    for condition in conditions:
        batch = next(crops.batches(Needs(detector.recipe.size, windows=True), 10, change=change_for(condition)))
        expected = detector.score(batch)["score"].tolist()
        assert together[condition]["score"].tolist() == pytest.approx(expected, abs=1e-5)
    assert not together[conditions[0]].equals(together[conditions[2]])


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.integers(0, 5), max_size=40), st.integers(1, 9), st.integers(1, 4))
def test_groups_hold_every_crop_once_within_their_bounds(windows, most, most_windows):
    groups = list(groups_of(len(windows), most, windows, most_windows))
    assert [draw for group in groups for draw in group] == list(range(len(windows)))
    assert all(0 < len(group) <= most and len({windows[d] for d in group}) <= most_windows for group in groups)


def test_augmentation_treats_a_crop_and_its_window_alike(data):
    clean, batch = first(data.train, count=24), first(data.train, augment, 24, seed=0)
    crop_changed = (batch.images != clean.images).flatten(1).any(1)
    mouths = [each.windows.mouths[each.windows.index] for each in (clean, batch)]
    assert torch.equal(crop_changed, (mouths[0] != mouths[1]).flatten(1).any(1)) and 6 <= crop_changed.sum() <= 18


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.floats(1 / 255, 0.3), st.floats(0.001, 1), st.integers(0, 4))
def test_pgd_stays_in_its_ball(seed, epsilon, step, steps):
    pixels, start, slope = torch.rand(3, 4, 3, 8, 8, generator=torch.Generator().manual_seed(seed))
    (attacked,) = pgd(lambda x: (x * (slope - 0.5)).sin().sum(), [pixels], [start], epsilon, step, steps)
    assert (attacked - pixels).abs().max() <= epsilon + 1e-6 and attacked.min() >= 0 and attacked.max() <= 1


@pytest.mark.parametrize("name", ["han-visual", pytest.param("han-multimodal", marks=pytest.mark.slow)])
def test_an_attack_raises_the_loss_with_its_strength(data, name):
    detector, _ = trained(data, name, epoch_size=96, lr=0.003)
    crops = data.test.thinned(1)
    labels = torch.tensor(crops.rows["label"].to_numpy()).double()
    scores = [
        score_crops(detector, crops, c)["score"] for c in (Condition(), *(Condition("pgd", e) for e in (1, 2, 4)))
    ]
    losses = [binary_cross_entropy(torch.tensor(each.to_numpy()), labels).item() for each in scores]
    assert min(losses[1:]) > losses[0]
    if name == "han-visual":  # Optical flow has no gradient, so its response to a stronger attack can go either way.
        assert losses == sorted(set(losses))
    alone = score_crops(detector, crops.where(crops.rows.index == 3), Condition("pgd", 4))["score"][0]
    assert alone == pytest.approx(scores[3][3], abs=1e-3)
    if name == "han-multimodal":
        batch = next(detector.read(crops))
        windows = attack(detector.score, batch, 4 / 255).windows
        assert 3 / 255 < (windows.mouths - batch.windows.mouths).abs().max() < 4.01 / 255
        assert not torch.equal(windows.features, batch.windows.features)


def test_a_blend_differs_from_its_pair_inside_the_face_only(data):
    detector = build(recipe_of("sbi", size=256, batch=32), CPU)
    batch = next(detector.draw(data.train.where(data.train.rows["label"] == 0), 32, np.random.default_rng(0)))
    assert batch.labels.tolist() == [0] * 16 + [1] * 16
    reals, fakes = batch.images.chunk(2)
    gap = (reals - fakes).abs().mean(1)
    assert (gap[:, 165:195, 108:148].mean((1, 2)) > 0.002).all()
    # In half the pairs it is the surroundings that come from the altered copy.
    assert 3 <= (gap[:, :16, :16].amax((1, 2)) == 0).sum() <= 13


@pytest.mark.parametrize("backbone", ["efficientnet_b0", "test_vit"])
@pytest.mark.parametrize("regulariser", ["dropout", "stochastic_depth", None])
def test_sbi_is_regularised_in_training_only(backbone, regulariser):
    rates = {name: 0.9 * (name == regulariser) for name in ("dropout", "stochastic_depth")}
    torch.manual_seed(0)
    detector, images = build(recipe_of("sbi", backbone=backbone, **rates), CPU), torch.rand(8, 3, 32, 32)
    assert torch.equal(detector(images), detector(images)) == (regulariser is None)
    assert torch.equal(detector.eval()(images), detector(images)) and not detector.notes()


def test_sbi_skips_the_blocks_that_timm_would():
    ours, timms = build(recipe_of("sbi"), CPU), timm.create_model("test_efficientnet", drop_path_rate=0.2)
    rates = [[m.drop_prob for m in net.modules() if getattr(m, "drop_prob", 0)] for net in (ours, timms)]
    assert rates[0] and rates[0] == pytest.approx(rates[1])


def test_layernorm_tuning_trains_on_augmented_crops():
    detector = build(recipe_of("layernorm-tuned", size=256, batch=16), CPU)
    with generated_splits() as splits:
        one = splits.train.reals().at_most(1)
        drawn, plain = next(detector.draw(one, 16, np.random.default_rng(0))).images, next(detector.read(one)).images
    assert len(drawn.flatten(1).unique(dim=0)) == 16 and ((drawn - plain).abs().mean((1, 2, 3)) > 0.005).all()
    assert drawn[..., 64:192, 64:192].mean().item() == pytest.approx(plain[..., 64:192, 64:192].mean().item(), abs=0.05)


def test_a_sharpness_aware_step_uses_the_gradient_after_the_ascent_step():
    weight = torch.tensor([3.0, 4.0], requires_grad=True)
    optimizer = SharpnessAware([weight], lr=0.1, weight_decay=0, rho=0.5)

    def closure():
        optimizer.zero_grad()
        (weight.square().sum() / 2).backward()

    optimizer.step(closure)
    assert weight.tolist() == pytest.approx([3 - 0.33, 4 - 0.44])


def test_pairs_come_from_one_source_clip(data):
    rows, rng = data.train.rows, np.random.default_rng(0)
    drawn = rows.iloc[paired(balanced_order(rows, 40, rng), rows, rng)]
    assert drawn["label"].tolist() == [0, 1] * 20
    assert drawn["clip_id"][::2].tolist() == drawn["source"][1::2].tolist()
