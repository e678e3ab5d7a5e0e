"""What `lip-texture` reads, how it weighs its training clips, and what it learns from real clips alone."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score

from detectors.base import build
from detectors.data.crop_store import stored_crops
from detectors.deploy.explanation import heat_map
from detectors.engine.scoring import score_crops
from detectors.models.talking.lip_texture import CLIP
from detectors.models.talking.redrawing import averaged_warps
from operadata.common.errors import InputError
from operadata.media.images import to_png
from tests.detectors.training import CPU, recipe_of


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


@pytest.mark.integration
def test_real_clips_alone_teach_it_to_rank_imitations_above_new_reals(tmp_path):
    rng = np.random.default_rng(0)  # One texture with slight noise, which even a random backbone can learn.
    images = rng.integers(0, 240, (256, 256, 3), np.uint8) + rng.integers(0, 16, (24, 256, 256, 3), np.uint8)
    rows = [(str(number), 0, 0.0, ["all"], to_png(image)) for number, image in enumerate(images)]
    clips = pd.DataFrame({"dataset": "", "clip_id": [row[0] for row in rows], "label": 0, "source": None})
    torch.manual_seed(0)
    detector = build(recipe_of("lip-texture", true_fakes=False), CPU)
    with stored_crops({"": lambda table, columns: rows}, "all", tmp_path, windows=False) as crops:
        detector.prepare(crops.of_clips(clips[:16]))
        new = crops.of_clips(clips[16:])
        imitated = next(new.batches(detector.needs, len(new), change=lambda rng: [averaged_warps], seed=0))
        scores = [*score_crops(detector, new)["score"], *detector.score(imitated)["score"].tolist()]
        assert roc_auc_score(np.repeat([0, 1], len(new)), scores) > 0.9
        assert heat_map(detector, new.at_most(1)).shape == (256, 256, 3)


@pytest.mark.parametrize("changes", [{"backbone": "test_efficientnet"}, {"blocks": [40]}, {"size": 128}])
def test_an_unsuitable_backbone_is_refused(changes):
    with pytest.raises(InputError, match=r"needs a ViT of at least|16 px patches"):
        build(recipe_of("lip-texture", **changes), CPU)
