"""Reads a model's card, the JSON file that describes it. This module does not import torch."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from detectors.recipe import Recipe
from detectors.recipes.from_file import FromFile
from detectors.recipes.parsing import parse_recipe
from operadata.common.errors import InputError

FORMAT_VERSION = 1
WEIGHTS, CARD = "weights.safetensors", "model.json"


def read_card(folder: Path) -> dict[str, Any]:
    """Return the card in a model's folder. A damaged card, or one of a newer format, is refused."""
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
    """Return the card's recipe. A detector's Python file is taken from a workspace, never from the model's folder."""
    places = (*folder.resolve().parents, Path.cwd(), *Path.cwd().parents)
    root = next((place for place in places if (place / "params.yaml").is_file() and (place / ".dvc").is_dir()), None)
    try:
        recipe = parse_recipe(card["recipe"], root or Path())
    except (KeyError, TypeError, ValidationError) as error:
        raise InputError(f"{folder / CARD} is damaged, or from a newer OperaBench: {error}") from error
    if isinstance(recipe, FromFile) and not root:
        raise InputError(f"{folder} needs {recipe.detector}. Use it from inside the workspace that has that file.")
    if recipe.missing:
        raise InputError(f"{folder} cannot be loaded, because {recipe.missing}.")
    return recipe


def trained_on(stages: Iterable[Sequence[str]]) -> str:
    """Join the datasets of each training stage into one label, such as `a+b > c`."""
    return " > ".join(dict.fromkeys("+".join(datasets) for datasets in stages))


def training_datasets(text: str) -> list[list[str]]:
    """Split a `trained_on` label into each stage's datasets. Dataset names cannot contain `+` or `>`."""
    return [stage.split("+") for stage in text.split(" > ")]


def validation_datasets(card: Mapping[str, Any]) -> list[str]:
    """Return the datasets on which the model's threshold was fitted."""
    return card.get("validated_on") or training_datasets(card["trained_on"])[-1]
