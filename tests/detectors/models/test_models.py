"""Model sizes, backbones, saved files and SDDA's parts."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import ndimage

from detectors.base import build
from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.data.loading import Needs
from detectors.deploy.cards import CARD, WEIGHTS
from detectors.deploy.saving import load_model, save_model
from detectors.engine.costs import gflops
from detectors.engine.scoring import score_crops
from detectors.models.sdda.descriptors import descriptors
from detectors.recipe import recipe_types
from operadata.common.errors import InputError
from tests.detectors.training import CPU, recipe_of, trained


@pytest.mark.parametrize(
    ("values", "count"),
    [
        ({"detector": "han-visual"}, 5_812_925),
        ({"detector": "han-multimodal", "sync_from": "sync", "fusion": "feature"}, 8_675_392),
        ({"detector": "han-multimodal", "sync_from": "sync"}, 8_675_392 - 1_025),
        ({"detector": "sdda"}, 239_756),
        ({"detector": "mesonet"}, 27_977),
    ],
)
def test_parameter_counts(values, count):
    detector = build(recipe_types()[values["detector"]].model_validate(values), CPU)
    assert sum(weight.numel() for weight in detector.parameters()) == count


@pytest.mark.integration
@pytest.mark.parametrize("name", ["han-visual", "sbi"])
@pytest.mark.parametrize(
    "backbone", ["legacy_xception", "vit_tiny_patch16_224", "swin_tiny_patch4_window7_224", "mobilenetv3_small_050"]
)
def test_any_family_of_backbone(name, backbone):
    assert build(recipe_of(name, backbone=backbone, size=96), CPU)(torch.rand(2, 3, 96, 96)).shape == (2,)


def test_an_unavailable_backbone_is_an_error():
    with pytest.raises(InputError, match="no backbone named 'efficentnet'"):
        build(recipe_of("han-visual", backbone="efficentnet"), CPU)
    with pytest.raises(InputError, match="weights could not be loaded"):
        build(recipe_of("han-visual", backbone="efficientnet_b0_gn", pretrained=True), CPU).load_pretrained()


@pytest.mark.parametrize(("backbone", "allowed"), [("test_efficientnet", False), ("test_vit", True)])
def test_depthwise_networks_do_not_train_in_bfloat16_on_a_cpu(backbone, allowed):
    assert build(recipe_of("han-visual", backbone=backbone), CPU).half_precision is allowed


def test_only_layer_norms_and_the_head_are_tuned(data):
    before, after = (trained(data, "layernorm-tuned", epochs=epochs)[0].state_dict() for epochs in (0, 1))
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert changed == {name for name in before if "norm" in name or name.startswith("head.")}
    with pytest.raises(InputError, match="no LayerNorm"):
        build(recipe_of("layernorm-tuned", backbone="resnet10t"), CPU)


def test_sdda_descriptors_against_scipy():
    rng = np.random.default_rng(0)
    spatial, frequency = ([rng.normal(size=(1, 3, side, side)) for side in (8, 4, 2)] for _ in range(2))
    maps = [features[0][0].mean(0) for features in (spatial, frequency)]
    slopes = [np.stack([ndimage.sobel(m, axis, mode="nearest") / 8 for axis in (0, 1)]) for m in maps]
    residuals = [m - ndimage.uniform_filter(m, 3, mode="nearest") for m in maps]
    expected = [
        np.abs(slopes[0] - slopes[1]).sum(0).mean(),
        abs(spatial[1].mean() - frequency[1].mean()),
        np.abs(residuals[0] - residuals[1]).mean(),
        np.mean([np.linalg.norm(s.mean((2, 3)) - f.mean((2, 3))) for s, f in zip(spatial, frequency, strict=True)]),
    ]
    found = descriptors(*([torch.tensor(layer) for layer in features] for features in (spatial, frequency)))
    np.testing.assert_allclose(found[0], expected, rtol=1e-4)


def test_a_damaged_or_newer_model_is_refused(tmp_path):
    folder = tmp_path / "model"
    save_model(folder, build(recipe_of("mesonet"), CPU), {})
    (folder / WEIGHTS).write_bytes((folder / WEIGHTS).read_bytes()[:-9])
    with pytest.raises(InputError, match="is damaged"):
        load_model(folder, CPU)
    (folder / CARD).write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="has format 2"):
        load_model(folder, CPU)


def test_a_loss_that_is_not_finite_stops_training(data):
    with pytest.raises(InputError, match=r"the loss became (nan|inf) in epoch 1, step 2\. Try a lower `lr`"):
        trained(data, "sdda", lr=1e30)


def test_sdda_has_the_papers_size_and_cost():
    detector, images = build(recipe_types()["sdda"](detector="sdda"), CPU).eval(), torch.rand(1, 3, 256, 256)
    assert sum(tensor.nbytes for tensor in detector.state_dict().values()) / 1e6 == pytest.approx(0.96, rel=0.05)
    assert gflops(detector, Batch(images, images, torch.zeros(1))) == pytest.approx(4.12, rel=0.05)


def test_sdda_descriptors_of_a_ramp():
    """The frequency maps are zero. The ramp rises by 1 a column, and padding halves its slope at both edges."""
    ramp = torch.arange(4.0).expand(1, 2, 4, 4)
    found = descriptors([ramp, ramp[..., :2, :2], ramp[..., :1, 3:]], [torch.zeros(1, 2, n, n) for n in (4, 2, 1)])
    lsd, gpd, lrd, tcd = (0.5 + 1 + 1 + 0.5) / 4, 0.5, (1 / 3 + 0 + 0 + 1 / 3) / 4, 2**0.5 * (1.5 + 0.5 + 3) / 3
    assert found[0].tolist() == pytest.approx([lsd, gpd, lrd, tcd])


@pytest.mark.parametrize(("targets", "moves"), [("encoder", True), ("frozen", False)])
def test_frozen_targets_do_not_change_in_training(data, targets, moves):
    images = next(data.test.batches(Needs(32), 4)).images
    before, after = (trained(data, "sdda", targets=targets, epochs=n, lr=0.01)[0].eval()(images) for n in (0, 1))
    assert not torch.allclose(before[0], after[0]) and torch.allclose(before[1], after[1]) != moves


def test_a_collapse_is_flagged(data):
    detector, facts = trained(data, "sdda")
    assert not facts["notes"] and facts["history"][0]["embedding_spread"] > 0.01
    detector.project.weight.data *= 1e-4
    detector.diagnostics(data.val.reals())
    assert detector.notes() == ["it collapsed: the spread of its embedding fell below 1% of the first"]


def test_a_score_below_chance_is_never_flipped(data):
    """The same validation crops with their labels swapped give the same scores, whichever side of chance they fall."""
    swapped = Crops(data.val.rows.assign(label=1 - data.val.rows["label"]), data.val.store)
    (first, facts), (second, other) = (
        trained(SimpleNamespace(train=data.train, val=val), "ae-cnn") for val in (data.val, swapped)
    )
    assert score_crops(first, data.test).equals(score_crops(second, data.test))
    assert facts["val_auc"] == pytest.approx(1 - other["val_auc"]) and facts["val_auc"] != 0.5
    assert min(facts, other, key=lambda found: found["val_auc"])["rules"]["score"]["calibration"]["slope"] >= 0


def test_an_eval_subset_is_balanced_and_keeps_every_clip(data):
    uneven = data.test.where((data.test.rows["label"] == 1) | (data.test.rows.index % 3 == 0))
    rows = uneven.eval_subset(None, balanced=True).rows
    assert rows["label"].tolist().count(1) == rows["label"].tolist().count(0) == 6 and rows["clip_id"].nunique() == 6
