"""Recipes for every detector that need no pretrained weights, at full size or tiny."""

import json
import logging
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file

from detectors.recipe import Recipe, recipe_types

REQUIRED: dict[str, dict[str, Any]] = {
    "deep-svdd": {"warm_up_steps": 2},
    "han-multimodal": {"sync_from": "sync"},
    "lip-texture": {"epochs": 0},
    "mouth-dynamics": {"epochs": 0, "start_from": "mouth", "dynamics_from": "dynamics"},
    "patchcore": {"epochs": 0},
}
"""What a detector needs at either size, beyond its defaults."""
NARROW = {"width": 4, "latent": 8}
RESNET = {"backbone": "resnet18"}
TINY: dict[str, dict[str, Any]] = {
    "ae-cnn": NARROW,
    "anogan": NARROW | {"search_steps": 3},
    "cflow": RESNET | {"depth": 1},
    "deep-svdd": NARROW,
    "diffusion-ad": {"width": 4},
    "draem": {"width": 4},
    "dynamics": {"batch": 2},
    "fastflow": RESNET | {"depth": 1},
    "fatnet-style": {"width": 12, "depth": 1},
    "ganomaly": NARROW,
    "layernorm-tuned": {"backbone": "test_vit"},
    "lip-texture": {"backbone": "test_vit", "blocks": [1, 2], "size": 256},
    "mouth": {"size": 64},
    "mouth-dynamics": {"size": 64},
    "patchcore": RESNET,
    "reverse-distillation": RESNET | {"lr": 1e-4},
}
TINY_CLIP = {
    "embed_dim": 16,
    "vision_cfg": {"image_size": 48, "layers": 1, "width": 64, "patch_size": 8},
    "text_cfg": {"width": 8, "heads": 1, "layers": 1},
}


def checked_detectors() -> list[str]:
    """Returns the names of the installed detectors that are trained here."""
    return [name for name, kind in recipe_types().items() if not kind.trained_elsewhere]


def offline_parameters(name: str, tiny: bool) -> dict[str, Any]:
    """Returns the parameters that make the detector start from random weights, and that shrink it if `tiny`."""
    fields = recipe_types()[name].model_fields
    values = {"detector": name} | REQUIRED.get(name, {})
    if "pretrained" in fields:
        values["pretrained"] = False
    if "clip_weights" in fields:
        values |= _random_clip("tiny-clip" if tiny else "ViT-B-32")
    if tiny:
        values |= {"size": 32, "batch": 8} | ({"backbone": "test_efficientnet"} if "backbone" in fields else {})
        values |= TINY.get(name, {})
    return values


def offline_recipe(name: str, tiny: bool, updates: int) -> Recipe:
    """Returns a recipe that trains for this many updates, unless the detector makes none."""
    values = offline_parameters(name, tiny)
    budget = {} if values.get("epochs") == 0 else {"updates": updates, "validations": 1}
    return recipe_types()[name].model_validate(values | budget)


@cache
def _random_clip(architecture: str) -> dict[str, str]:
    """Writes random weights for an OpenCLIP architecture to a temporary file, and returns RepDFD's parameters."""
    import open_clip

    logging.getLogger("open_clip").setLevel(logging.ERROR)  # It warns of the random weights.
    config, weights = (Path(_folder().name, name) for name in ("tiny-clip.json", f"{architecture}.safetensors"))
    config.write_text(json.dumps(TINY_CLIP))
    open_clip.add_model_config(config)
    torch.manual_seed(0)
    save_file(open_clip.create_model(architecture).state_dict(), weights)
    return {"clip": architecture, "clip_weights": str(weights)}


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    """Returns a folder that is deleted when the process ends."""
    return tempfile.TemporaryDirectory()
