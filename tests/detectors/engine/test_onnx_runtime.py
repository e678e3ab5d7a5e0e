"""Scoring in ONNX Runtime."""

import pytest
import torch

from detectors.base import build
from detectors.engine.onnx_runtime import accelerate
from tests.detectors.training import CPU, recipe_of


@pytest.mark.integration
@torch.no_grad()
def test_a_network_that_cannot_be_converted_stays_in_pytorch_and_says_so(capfd):
    detector, images = build(recipe_of("mesonet"), CPU).eval(), torch.rand(3, 3, 32, 32)
    detector.forward = lambda images: torch.linalg.svdvals(images[:, 0])[:, 0]
    expected = detector(images)
    assert torch.equal(accelerate(detector)(images), expected)
    printed = capfd.readouterr()
    assert "mesonet is scored in PyTorch" in printed.err and "svd" in printed.err
    assert not printed.out
