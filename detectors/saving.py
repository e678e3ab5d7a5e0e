"""A trained detector on disk: safetensors weights beside a JSON card. Loading one runs no code from it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from detectors.base import Detector, build
from detectors.recipe import Recipe, recipe_types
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
        newer = card["format"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / CARD} cannot be read: {error!r}") from error
    if newer:
        raise InputError(
            f"{folder} has format {card['format']}, and this OperaBench reads {FORMAT_VERSION}. Upgrade it."
        )
    return card


def recipe_of(card: Mapping[str, Any], folder: Path) -> Recipe:
    try:
        name = card["recipe"]["detector"]
        if name not in recipe_types():
            raise InputError(f"{folder} holds the detector {name!r}, which is not installed here.")
        return recipe_types()[name].model_validate(card["recipe"])
    except (KeyError, TypeError, ValidationError) as error:
        raise InputError(f"{folder / CARD} is damaged, or from a newer OperaBench: {error}") from error


def load_model(folder: Path, device: torch.device) -> Detector:
    card = read_card(folder)
    detector = build(recipe_of(card, folder), device)
    try:
        if sha256(folder / WEIGHTS) != card["sha256"]:
            raise OSError(f"its checksum is not the one in {CARD}")
        detector.load_state_dict(load_file(folder / WEIGHTS))
    except (OSError, KeyError, RuntimeError, SafetensorError) as error:
        raise InputError(f"{folder / WEIGHTS} is damaged: {error}") from error
    return detector.eval()
