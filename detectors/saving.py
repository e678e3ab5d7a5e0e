"""A trained detector on disk: safetensors weights beside a JSON card. Loading one runs no code from it."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from detectors.base import Detector, build
from detectors.recipe import recipe_types
from operadata.errors import InputError
from operadata.files import replacing, sha256, write_json

FORMAT_VERSION = 1
WEIGHTS, CARD = "weights.safetensors", "model.json"


def save_model(folder: Path, detector: Detector, facts: dict[str, Any]) -> None:
    with replacing(folder) as partial:
        partial.mkdir()
        weights = {name: tensor.detach().cpu().contiguous() for name, tensor in detector.state_dict().items()}
        (partial / WEIGHTS).write_bytes(save(weights))
        card = {"format": FORMAT_VERSION, "recipe": detector.recipe.model_dump(), "sha256": sha256(partial / WEIGHTS)}
        write_json(partial / CARD, card | facts)


def read_card(folder: Path) -> dict[str, Any]:
    try:
        card: dict[str, Any] = json.loads((folder / CARD).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{folder / CARD} cannot be read: {error}") from error
    if card["format"] > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format {card['format']}, and this OperaBench reads {FORMAT_VERSION}. Upgrade it."
        )
    return card


def load_model(folder: Path, device: torch.device) -> Detector:
    recipe = read_card(folder)["recipe"]
    detector = build(recipe_types()[recipe["detector"]].model_validate(recipe), device)
    try:
        detector.load_state_dict(load_file(folder / WEIGHTS))
    except (OSError, RuntimeError, SafetensorError) as error:
        raise InputError(f"{folder / WEIGHTS} is damaged: {error}") from error
    return detector.eval()
