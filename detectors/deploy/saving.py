"""Saves and loads a trained detector as safetensors weights and a JSON card. Loading runs no code from the files."""

from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from detectors.base import Detector, build
from detectors.deploy.cards import CARD, FORMAT_VERSION, WEIGHTS, read_card, recipe_of
from operadata.common.errors import InputError
from operadata.common.files import atomic_write, sha256, write_json


def save_model(folder: Path, detector: Detector, facts: dict[str, Any]) -> None:
    """Write the weights, and a card with the recipe, the weights' checksum and `facts`."""
    with atomic_write(folder) as partial:
        partial.mkdir()
        weights = {name: tensor.detach().cpu().contiguous() for name, tensor in detector.state_dict().items()}
        (partial / WEIGHTS).write_bytes(save(weights))
        card = {"format": FORMAT_VERSION, "recipe": detector.recipe.model_dump(), "sha256": sha256(partial / WEIGHTS)}
        write_json(partial / CARD, card | facts)


def load_model(folder: Path, device: torch.device) -> Detector:
    """Return the saved detector in evaluation mode, after verifying the weights' checksum."""
    card = read_card(folder)
    detector = build(recipe_of(card, folder), device)
    try:
        if sha256(folder / WEIGHTS) != card["sha256"]:
            raise OSError(f"its checksum is not the one in {CARD}")
        detector.load_state_dict(load_file(folder / WEIGHTS))
    except (OSError, KeyError, RuntimeError, SafetensorError) as error:
        raise InputError(f"{folder / WEIGHTS} is damaged: {error}") from error
    return detector.eval()
