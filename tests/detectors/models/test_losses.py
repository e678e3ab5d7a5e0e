"""Both papers' losses and scores against values worked by hand. The networks are replaced by known outputs."""

from math import log

import pytest
import torch

from detectors.base import build
from detectors.data.batch import Batch
from tests.detectors.training import CPU, recipe_of

pytestmark = pytest.mark.integration


def grey_batch(levels, labels, clean_levels=None):
    images, clean = (torch.tensor(each).view(-1, 1, 1, 1) for each in (levels, clean_levels or levels))
    return Batch(images, clean, torch.tensor(labels))


def test_hans_robust_loss():
    """L = BCE(f(T(x)), y) + λ·BCE(f(x_adv), y), for a model whose probability is the image's one pixel."""
    detector = build(recipe_of("han-visual", adversarial_weight=0.5), CPU)
    detector.embed, detector.head = lambda images: images.flatten().logit(), torch.nn.Identity()
    # PGD starts from the clean pixels, 0.4 and 0.7. Its three steps end between 1/255 and ε = 2/255 from them, and
    # the random start is fixed here so that they end at ε.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch, "rand_like", lambda like: torch.full_like(like, 0.5))
        loss = detector.loss(grey_batch([0.2, 0.9], [0.0, 1.0], [0.4, 0.7]))
    plain = -(log(0.8) + log(0.9)) / 2
    adversarial = -(log(0.6 - 2 / 255) + log(0.7 - 2 / 255)) / 2
    assert loss.item() == pytest.approx(plain + 0.5 * adversarial, rel=1e-5)


def test_hans_fusion_loss():
    """L = BCE(p_f) + 0.3·Σ BCE(p_branch), with p_f = 0.6·p_v + 0.2·p_a + 0.2·p_m. The real crop has no sound."""
    detector = build(recipe_of("han-multimodal"), CPU)
    detector.head = detector.audio.head = detector.motion.head = torch.nn.Flatten(0)
    visual, audio, motion = torch.tensor([[0.9, 0.2], [0.5, 0.5], [0.8, 0.4]]).logit()[..., None]
    others = [(audio, torch.tensor([True, False])), (motion, torch.tensor([True, True]))]
    detector.logits = lambda hidden, batch: detector.fused(hidden, others)
    # p_f is 0.54 + 0.10 + 0.16 = 0.8 for the fake, and (0.12 + 0.08) / 0.8 = 0.25 for the real crop.
    fused = -(log(0.8) + log(0.75)) / 2
    branches = -(log(0.9) + log(0.8)) / 2 - log(0.5) - (log(0.8) + log(0.6)) / 2
    loss = detector.plain_loss(visual, grey_batch([0.0, 0.0], [1.0, 0.0]))
    assert loss.item() == pytest.approx(fused + 0.3 * branches, rel=1e-5)


def test_sddas_loss_and_score():
    """L = α·L_pred + (1 − α)(L_align + L_svdd), and score = ‖z − c‖² + ‖t̂ − t‖²."""
    detector = build(recipe_of("sdda", alpha=0.25), CPU)
    z = torch.zeros(3, 16)
    z[:, 0], z[:, 8] = torch.tensor([1.0, 2, 3]), torch.tensor([1.0, 0, -1])
    raw = torch.tensor([[1.0], [3.0], [5.0]]).expand(3, 4)
    detector.forward, detector.head.forward = lambda images: (z, raw), lambda z: torch.full((3, 4), 0.5)
    detector.centre[0] = 1
    # The running statistics equal the batch's, so the targets t are −1, 0 and 1 for each of the four descriptors.
    detector.mean.fill_(3)
    detector.deviation.fill_(2)
    errors = [4 * 1.5**2, 4 * 0.5**2, 4 * 0.5**2]
    distances = [0 + 1, 1 + 0, 4 + 1]
    alignments = [0, 4, 16]
    batch = grey_batch([0.0] * 3, [0.0] * 3)
    expected = 0.25 * sum(errors) / 3 + 0.75 * (sum(alignments) + sum(distances)) / 3
    assert detector.loss(batch).item() == pytest.approx(expected, rel=1e-5)
    assert detector.score(batch)["score"].tolist() == pytest.approx([10, 2, 6], rel=1e-5)
