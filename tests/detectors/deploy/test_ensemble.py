"""Scoring with several models at once."""

from copy import deepcopy

import pandas as pd
import pytest
import torch

from detectors.base import build
from detectors.check.data import generated_splits
from detectors.deploy.ensemble import Ensemble
from detectors.deploy.explanation import heat_map
from detectors.engine.scoring import score_crops
from tests.detectors.training import CPU, recipe_of


@pytest.fixture(scope="module")
def crops():
    with generated_splits() as splits:
        yield splits.test.at_most(6)


@pytest.mark.parametrize(("same_backbone", "expected_crops"), [(True, 0), (True, 10**6), (False, 0)])
def test_models_share_a_pass_only_through_the_same_backbone(crops, same_backbone, expected_crops, capsys):
    torch.manual_seed(0)
    first = build(recipe_of("lip-texture"), CPU).eval()
    second = deepcopy(first) if same_backbone else build(first.recipe, CPU).eval()
    second.head.reset_parameters()
    expected = [score_crops(detector, crops) for detector in (first, second)]
    heat, passes, ensemble = heat_map(second, crops.at_most(1)), [], Ensemble([first, second])
    second.trunk.tap.register_forward_hook(lambda *_: passes.append(1))
    for found, wanted in zip(ensemble.score(crops, expected_crops), expected, strict=True):
        pd.testing.assert_frame_equal(found, wanted, atol=1e-5)
    assert bool(passes) != same_backbone and not expected[0].equals(expected[1])
    assert (heat_map(second, crops.at_most(1)) == heat).all() and "ONNX failed" not in capsys.readouterr().err
