"""Model sizes, backbones and saved files."""

import json
from types import SimpleNamespace

import pytest
import torch

from detectors.base import build
from detectors.data.crops import Crops
from detectors.deploy.cards import CARD, WEIGHTS
from detectors.deploy.saving import load_model, save_model
from detectors.engine.scoring import score_crops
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
