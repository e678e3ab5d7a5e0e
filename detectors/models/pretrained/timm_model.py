"""Reads a timm classifier: a folder as timm saves it for the hub, or a checkpoint of a named architecture."""

import json
import pickle
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors.torch import load_file
from torch import nn

from detectors.models.pretrained.files import CONFIG, WEIGHTS
from detectors.models.pretrained.network import Description, Weights, square_side
from detectors.recipes.pretrained import Pretrained


def read(path: Path, recipe: Pretrained) -> tuple[Description, Weights]:
    if path.is_dir():
        config, weights = json.loads((path / CONFIG).read_bytes()), load_file(path / WEIGHTS)
    else:
        config, weights = {"architecture": recipe.timm_model}, _read_checkpoint(path)
    name = config["architecture"]
    registered = timm.models.get_pretrained_cfg(_known(name))
    inputs = (registered.to_dict() if registered else {}) | config.get("pretrained_cfg", config)
    heads = inputs["classifier"]
    head = weights.get(f"{heads if isinstance(heads, str) else heads[0]}.weight")
    if head is None:
        raise ValueError(f"its weights do not include the classifier of {name}")
    size = recipe.size or square_side(*inputs["input_size"][1:])
    arguments = config.get("model_args", {}) | {"num_classes": len(head)}
    if inputs.get("fixed_input_size") and size != inputs["input_size"][1] and not path.is_dir():
        arguments["img_size"] = size
    structure = {"architecture": name, "arguments": arguments}
    return Description("timm_model", structure, size, inputs["mean"], inputs["std"], _labels(config)), weights


def build(structure: dict[str, Any]) -> nn.Module:
    if loading := [key for key in structure["arguments"] if key.startswith(("pretrained", "checkpoint"))]:
        raise ValueError(f"its setting `{loading[0]}` would load another file")
    return timm.create_model(_known(structure["architecture"]), **structure["arguments"])


def _known(name: str) -> str:
    if ":" in name or not timm.is_model(name):
        raise ValueError(f"timm has no architecture named {name!r}")
    return name


def _labels(config: dict[str, Any]) -> list[str]:
    labels = config.get("label_names", [])
    return [labels[key] for key in sorted(labels, key=int)] if isinstance(labels, dict) else labels


def _read_checkpoint(path: Path) -> Weights:
    if path.suffix == ".safetensors":
        return load_file(path)
    try:
        saved = torch.load(path, "cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError) as error:
        raise ValueError(
            "it is damaged, or holds more than tensors and could run code. Save only the model's `state_dict()`"
        ) from error
    weights = next((saved[key] for key in ("state_dict", "model") if key in saved), saved)
    return {name.removeprefix("module."): tensor for name, tensor in weights.items()}
