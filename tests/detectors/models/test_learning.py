"""Each one-class detector learns an easy anomaly: a square of noise on a smooth pattern."""

from contextlib import ExitStack
from types import SimpleNamespace

import cv2
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from detectors.data.crop_store import stored_crops
from detectors.engine.scoring import score_crops
from operadata.media.images import to_png
from tests.detectors.training import trained

SIZES = {"train": (96, 96), "val": (8, 0), "test": (32, 32)}
BUDGET = {"epochs": 1, "epoch_size": 960, "batch": 16}
IMAGENET = {"pretrained": True, "size": 64, "epoch_size": 320}
SLOW = {
    "ganomaly": {"width": 16, "latent": 32, "epoch_size": 3200},
    "anogan": {"width": 16, "search_steps": 30, "epoch_size": 1600},
    "draem": {"width": 8, "lr": 2e-3, "epoch_size": 4000},
    "patchcore": IMAGENET,
    "fastflow": IMAGENET | {"depth": 2},
    "cflow": IMAGENET | {"depth": 2, "lr": 1e-3},
    "reverse-distillation": IMAGENET,
    "cutpaste": IMAGENET | {"backbone": "resnet18.a1_in1k", "lr": 1e-3, "epoch_size": 160},
    "diffusion-ad": {"width": 8, "lr": 2e-3, "segmenter_lr": 2e-3, "epoch_size": 1600},
    "fatnet-style": {"width": 24, "lr": 1e-3, "true_fakes": True},
    "repdfd": {
        "clip": "ViT-B-32-quickgelu",
        "clip_weights": "openai",
        "size": 156,
        "true_fakes": True,
        "epoch_size": 96,
    },
}
QUICK = {
    "ae-cnn": {"width": 8},
    "deep-svdd": {"width": 8, "latent": 32, "warm_up_steps": 20},
    "sdda": {"epoch_size": 320},
}


def picture(rng, fake):
    image = cv2.resize(rng.uniform(90, 170, (3, 3, 3)), (256, 256), interpolation=cv2.INTER_CUBIC)
    if fake:
        top, left = rng.integers(0, 128, 2)
        image[top : top + 128, left : left + 128] = np.kron(rng.integers(0, 2, (8, 8, 3)) * 255, np.ones((16, 16, 1)))
    return to_png(image.astype(np.uint8))


@pytest.fixture(scope="module")
def patterns():
    rng, splits = np.random.default_rng(0), {}
    with ExitStack() as stack:
        for split, (reals, fakes) in SIZES.items():
            clips = pd.DataFrame({"label": [0] * reals + [1] * fakes, "dataset": "d", "source": None})
            clips["clip_id"] = clips["group"] = clips.index.astype(str)
            rows = [(clip.clip_id, 0, 0.0, ["all"], picture(rng, clip.label)) for clip in clips.itertuples()]
            crops = stack.enter_context(stored_crops({"d": lambda *_, rows=rows: rows}, "all", None, False))
            splits[split] = crops.of_clips(clips)
        yield SimpleNamespace(**splits)


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)])
def test_it_learns(patterns, name):
    changes = BUDGET | (QUICK | SLOW)[name] | ({"epochs": 0} if name == "patchcore" else {})
    scores = score_crops(trained(patterns, name, **changes)[0], patterns.test)
    auc = roc_auc_score(patterns.test.rows["label"], scores["score"])
    print(f"{name}: AUC {auc:.3f}")
    assert auc > 0.9
