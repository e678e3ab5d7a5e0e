"""Grad-CAM heat maps."""

import pytest
import torch

from detectors.base import build
from detectors.deploy.explanation import grad_cam, heat_map
from tests.detectors.training import CPU, recipe_of


@pytest.mark.parametrize("name", ["han-visual", "layernorm-tuned", "mesonet", "mouth", "fatnet-style", "repdfd"])
def test_every_classifier_has_a_heat_map(data, name):
    torch.manual_seed(0)
    overlay = heat_map(build(recipe_of(name), CPU).eval(), data.test.at_most(1))
    assert overlay.shape == (256, 256, 3) and overlay.std() > 5


def test_the_heat_map_highlights_the_pixels_that_raise_the_score():
    detector, image = build(recipe_of("mesonet", size=128), CPU).eval(), torch.zeros(1, 3, 128, 128)
    for name, weight in detector.named_parameters():  # The logit then grows with brightness.
        weight.data.fill_(0 if name.endswith("bias") else 0.1 if weight.ndim > 1 else 1)
    image[..., :40, -40:] = 1
    heat = grad_cam(detector, image)
    assert heat[:40, -40:].mean() > 0.5 and heat[80:].max() < 0.05 and heat[:, :48].max() < 0.05
