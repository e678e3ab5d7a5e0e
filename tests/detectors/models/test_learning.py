"""Training must beat the untrained model on a subtle cue: faint coloured blocks on backgrounds of any brightness."""

from contextlib import ExitStack, contextmanager
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from detectors.check.data import generated_splits
from detectors.data.crop_store import stored_crops
from detectors.data.loading import Needs
from detectors.engine.scoring import score_crops
from operadata.media.images import to_png
from tests.detectors.training import trained

pytestmark = pytest.mark.integration

SIDE = 64
SIZES = {"train": (96, 96), "val": (8, 0), "test": (48, 48)}
BUDGET = {"epochs": 1, "epoch_size": 960, "batch": 16}
IMAGENET = {"pretrained": True, "size": 64, "epoch_size": 320}
QUICK = {
    "han-visual": {"lr": 3e-3, "epoch_size": 1280},
    "sdda": {"lr": 3e-3, "epoch_size": 800, "statistics_crops": 48},
    "ae-cnn": {"width": 8, "lr": 5e-3, "epoch_size": 3840, "batch": 32},
    "deep-svdd": {"width": 8, "latent": 32, "warm_up_steps": 0, "lr": 3e-3, "epoch_size": 3200},
}
SLOW = {
    "ganomaly": {"width": 16, "latent": 32, "epoch_size": 3200, "contrast": 30},
    "anogan": {"width": 16, "search_steps": 60, "epoch_size": 4800, "contrast": 40},
    "draem": {"width": 8, "lr": 2e-3, "epoch_size": 4000, "contrast": 50},
    "fastflow": IMAGENET | {"depth": 2, "contrast": 6},
    "cflow": IMAGENET | {"depth": 2, "lr": 1e-3, "contrast": 4},
    "reverse-distillation": IMAGENET | {"lr": 5e-3},
    "diffusion-ad": {"width": 8, "lr": 2e-3, "segmenter_lr": 2e-3, "epoch_size": 1600},
    "fatnet-style": {"width": 24, "lr": 1e-3, "true_fakes": True, "epoch_size": 4800},
    "repdfd": {
        "clip": "ViT-B-32-quickgelu",
        "clip_weights": "openai",
        "size": 156,
        "true_fakes": True,
        "epoch_size": 192,
    },
}


def picture(rng, contrast):
    """Returns a noisy grey image of random brightness, with four blocks whose colours differ from it by `contrast`."""
    image = rng.uniform(50, 205) + rng.normal(0, 6, (SIDE, SIDE, 3))
    top, left = rng.integers(0, SIDE - 40, 2)
    image[top : top + 40, left : left + 40] += contrast * np.kron(rng.choice([-1, 1], (2, 2, 3)), np.ones((20, 20, 1)))
    return to_png(image.clip(0, 255).astype(np.uint8).repeat(4, 0).repeat(4, 1))


@contextmanager
def patterns(contrast):
    rng, splits = np.random.default_rng(0), {}
    with ExitStack() as stack:
        for split, (reals, fakes) in SIZES.items():
            clips = pd.DataFrame({"label": [0] * reals + [1] * fakes, "dataset": "d", "source": None})
            clips["clip_id"] = clips["group"] = clips.index.astype(str)
            rows = [(c.clip_id, 0, 0.0, ["all"], picture(rng, c.label * contrast)) for c in clips.itertuples()]
            crops = stack.enter_context(stored_crops({"d": lambda *_, rows=rows: rows}, "all", None, False))
            splits[split] = crops.of_clips(clips)
        yield SimpleNamespace(**splits)


def auc_on_test(data, name, **changes):
    return roc_auc_score(data.test.rows["label"], score_crops(trained(data, name, **changes)[0], data.test)["score"])


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)])
def test_training_beats_the_untrained_model(name):
    changes = BUDGET | (QUICK | SLOW)[name]
    with patterns(changes.pop("contrast", 16)) as data:
        before, after = auc_on_test(data, name, **changes | {"epochs": 0}), auc_on_test(data, name, **changes)
    print(f"{name}: AUC {before:.2f} untrained, {after:.2f} trained")
    assert after > max(0.75, before + 0.1)


@pytest.mark.slow
def test_patchcore_needs_a_memory_of_real_crops():
    """It has no updates, so its control is a memory bank that also holds fakes."""
    with patterns(16) as data:
        mislabelled = replace(data.train, rows=data.train.rows.assign(label=0))
        control, fitted = (
            auc_on_test(SimpleNamespace(**vars(data) | {"train": train}), "patchcore", **IMAGENET, coreset=0.5)
            for train in (mislabelled, data.train)
        )
    print(f"patchcore: AUC {control:.2f} with fakes in its memory, {fitted:.2f} without")
    assert fitted > max(0.9, control)


@pytest.mark.slow
def test_cutpaste_learns_its_pretext_task():
    """Its Gaussian finds the cue even untrained, so this compares the loss on new pastes into the training crops."""
    budget = {"backbone": "test_resnet", "batch": 24, "lr": 0.03, "validations": 1}
    with generated_splits() as data:
        batch = next(data.train.reals().batches(Needs(32), 72, np.tile(np.arange(12), 6)))
        before, after = (trained(data, "cutpaste", updates=n, **budget)[0].train().loss(batch) for n in (0, 300))
    print(f"cutpaste: loss {before:.2f} untrained, {after:.2f} trained")
    assert after < 0.9 * before
