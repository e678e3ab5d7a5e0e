"""SDDA's descriptors, targets and score."""

import numpy as np
import pytest
import timm
import torch
from scipy import ndimage

from detectors.base import build
from detectors.data.batch import Batch
from detectors.data.loading import Needs
from detectors.deploy.saving import load_model, save_model
from detectors.engine.costs import gflops
from detectors.engine.scoring import score_crops
from detectors.models.sdda.descriptors import descriptors
from detectors.models.sdda.networks import FanLayers
from detectors.recipe import recipe_types
from operadata.common.errors import InputError
from tests.detectors.training import CPU, recipe_of, trained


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


def test_training_pulls_both_halves_to_one_centre_and_scoring_measures_from_the_reals_mean(data):
    detector = build(recipe_of("sdda"), CPU)
    detector.prepare(data.train.reals())
    assert torch.equal(*detector.centre.chunk(2)) and detector.centre.abs().min() >= 0.1
    detector, _ = trained(data, "sdda")
    embeddings = torch.cat([detector.embed(batch.images) for batch in detector.read(data.train.reals())])
    torch.testing.assert_close(detector.centre, embeddings.mean(0))


def test_both_terms_have_the_same_spread_on_validation_reals(data):
    scores = score_crops(trained(data, "sdda")[0], data.val.reals())
    assert scores[["distance", "prediction_error"]].std(ddof=0).tolist() == pytest.approx([1, 1], rel=1e-3)


def test_a_two_sided_score_counts_both_tails(data):
    one, two = (score_crops(trained(data, "sdda", two_sided=both)[0], data.val.reals()) for both in (False, True))
    for term in ("distance", "prediction_error"):
        logs = np.log(one[term])
        np.testing.assert_allclose(two[term], np.abs(logs - logs.mean()) / logs.std(ddof=0), atol=1e-3)


def test_fan_targets_come_from_the_file_that_face_alignment_downloads(data, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    file, weights = tmp_path / "hub/checkpoints/2DFAN4-11f355bf06.pth.tar", FanLayers().state_dict()
    file.parent.mkdir(parents=True)
    torch.save(weights | {"conv_last0.weight": torch.ones(1)}, file)
    detector, _ = trained(data, "sdda", targets="fan")
    torch.testing.assert_close(detector.frozen.state_dict(), weights)
    file.write_bytes(file.read_bytes()[:999])
    with pytest.raises(InputError, match=r"2DFAN4.* does not hold FAN's weights"):
        trained(data, "sdda", targets="fan")


@pytest.mark.integration
def test_timm_targets_stay_pretrained_and_are_saved(data, tmp_path):
    detector, _ = trained(data, "sdda", targets="resnet18.a1_in1k")
    published = timm.create_model("resnet18.a1_in1k", pretrained=True).state_dict()
    assert all(torch.equal(values, published[name]) for name, values in detector.frozen.net.state_dict().items())
    save_model(tmp_path / "model", detector, {})
    assert score_crops(load_model(tmp_path / "model", CPU), data.test).equals(score_crops(detector, data.test))


@pytest.mark.integration
@pytest.mark.parametrize("backbone", ["test_vit", "test_efficientnet", "swin_tiny_patch4_window7_224"])
def test_targets_from_any_family_of_backbone(backbone):
    assert build(recipe_of("sdda", targets=backbone, size=64), CPU)(torch.rand(2, 3, 64, 64))[1].shape == (2, 4)
