"""Helpers that train tiny versions of the detectors."""

import json
import tempfile
from functools import cache
from pathlib import Path

import torch

from detectors.data.crops import Crops
from detectors.data.loading import ABSENT
from detectors.engine.training import fit
from detectors.recipe import recipe_types

CPU = torch.device("cpu")
NARROW = {"width": 4, "latent": 8}
RESNET = {"backbone": "resnet18", "pretrained": False}
SMALL = {
    "ae-cnn": NARROW,
    "anogan": NARROW | {"search_steps": 3},
    "cflow": RESNET | {"depth": 1},
    "deep-svdd": NARROW | {"warm_up_steps": 2},
    "diffusion-ad": {"width": 4},
    "draem": {"width": 4},
    "fastflow": RESNET | {"depth": 1},
    "fatnet-style": {"width": 12, "depth": 1},
    "ganomaly": NARROW,
    "han-multimodal": {"sync_from": "sync"},
    "layernorm-tuned": {"backbone": "test_vit"},
    "mouth": {"size": 64},
    "mouth-dynamics": {"size": 64, "epochs": 0, "start_from": "mouth", "dynamics_from": "dynamics"},
    "patchcore": RESNET | {"epochs": 0},
    "reverse-distillation": RESNET,
    "dynamics": {"epoch_size": 4, "batch": 2},
}
PARENTS = {"sync_from": "av-sync", "dynamics_from": "dynamics", "start_from": "mouth"}


@cache
def tiny_clip():
    """Registers a tiny architecture with OpenCLIP, and writes a file of random weights for it."""
    import open_clip
    from safetensors.torch import save_file

    folder = tempfile.TemporaryDirectory()
    vision, text = {"image_size": 48, "layers": 1, "width": 64, "patch_size": 8}, {"width": 8, "heads": 1, "layers": 1}
    config, weights = Path(folder.name, "tiny-clip.json"), Path(folder.name, "tiny.safetensors")
    config.write_text(json.dumps({"embed_dim": 16, "vision_cfg": vision, "text_cfg": text}))
    open_clip.add_model_config(config)
    torch.manual_seed(0)
    save_file(open_clip.create_model("tiny-clip").state_dict(), weights)
    return {"clip": "tiny-clip", "clip_weights": str(weights)}, folder


def recipe_of(name, **changes):
    kind = recipe_types()[name]
    small = {"detector": name, "size": 32, "batch": 8}
    if "updates" not in changes:
        small |= {"epochs": 1, "epoch_size": 16}
    if "backbone" in kind.model_fields:
        small |= {"backbone": "test_efficientnet", "pretrained": False}
    return kind.model_validate(small | (tiny_clip()[0] if name == "repdfd" else SMALL.get(name, {})) | changes)


def trained(data, name, seed=0, checkpoint=None, **changes):
    recipe = recipe_of(name, **changes)
    parents = {key: trained(data, PARENTS[key], seed)[0] for key in recipe.parents}
    detector, facts = fit(recipe, data.train, data.val, seed, CPU, parents, checkpoint)
    del facts["seconds"]
    return detector, facts


def without(crops, *pieces, where=True):
    """Returns the crops with their sound or motion removed, from all of them or only `where`."""
    lost = crops.rows.index.to_series().notna() & where
    return Crops(
        crops.rows.assign(**{f"{p}_at": crops.rows[f"{p}_at"].mask(lost, ABSENT) for p in pieces}), crops.store
    )


def same_weights(first, second):
    return all(
        torch.equal(a, b) for a, b in zip(first.state_dict().values(), second.state_dict().values(), strict=True)
    )
