"""What `lip-texture` reads, how it weighs its training clips, and what it learns from real clips alone."""

import numpy as np
import pandas as pd
import pytest
import torch

from detectors.base import build
from detectors.deploy.explanation import heat_map
from detectors.engine.scoring import score_crops
from detectors.models.talking.lip_texture import CLIP
from detectors.models.talking.redrawing import averaged_warps
from operadata.common.errors import InputError
from tests.detectors.training import CPU, recipe_of, trained


def test_only_the_lower_face_affects_the_score():
    detector = build(recipe_of("lip-texture"), CPU).eval()
    images = torch.rand(3, 3, 256, 256, generator=torch.Generator().manual_seed(0))
    images[1, :, 136:248, 72:184] = images[0, :, 136:248, 72:184]
    first, same_mouth, other = detector.features(images)
    assert torch.allclose(first, same_mouth, atol=1e-6) and not torch.allclose(first, other, atol=1e-4)


def test_an_imitation_softens_the_mouth_and_keeps_the_eyes():
    image = np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)
    imitation = averaged_warps(image, np.random.default_rng(1))
    assert np.array_equal(imitation[:110], image[:110])
    assert imitation[185:205, 110:146].std() < 0.8 * image[185:205, 110:146].std()


def test_each_source_clip_weighs_the_same_however_many_fakes_it_has():
    """Three fakes of one clip lie opposite one fake of another. With equal weights they cancel."""
    detector = build(recipe_of("lip-texture"), CPU)
    sources, positions = [None, None, "a", "a", "a", "b"], [0, 0, 1, 1, 1, -1]
    rows = pd.DataFrame({"dataset": "", "clip_id": list("abcdef"), "label": [0, 0, 1, 1, 1, 1], "source": sources})
    values = np.outer(positions, np.ones(detector.head.in_features))
    features = pd.DataFrame(values, pd.MultiIndex.from_frame(rows[CLIP]))
    detector.fit_head(features, features, rows)
    assert detector.head.weight.abs().max() < 1e-12 and detector.head.bias.abs() < 1e-9
    detector.fit_head(features, features, rows.assign(source=None))
    assert detector.head.weight.min() > 1e-7


def test_training_on_reals_alone_ranks_imitations_above_their_sources(data):
    detector, _ = trained(data, "lip-texture", true_fakes=False)
    reals = data.test.reals()
    imitated = reals.batches(detector.needs, len(reals), change=lambda rng: [averaged_warps], seed=0)
    raised = detector.score(next(imitated))["score"].detach().numpy() > score_crops(detector, reals)["score"]
    assert raised.mean() > 0.9


def test_it_has_a_heat_map(data):
    assert heat_map(trained(data, "lip-texture")[0], data.test.at_most(1)).shape == (256, 256, 3)


@pytest.mark.parametrize("changes", [{"backbone": "test_efficientnet"}, {"blocks": [40]}, {"size": 128}])
def test_an_unsuitable_backbone_is_refused(changes):
    with pytest.raises(InputError, match=r"needs a ViT of at least|16 px patches"):
        build(recipe_of("lip-texture", **changes), CPU)
