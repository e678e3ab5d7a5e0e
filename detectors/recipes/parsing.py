"""Turns the values of a recipe into a `Recipe` of the right class."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from detectors.recipe import Recipe, load_plugins, recipe_types
from detectors.recipes.from_file import FromFile
from detectors.recipes.pretrained import Pretrained
from operadata.common.errors import InputError


class NotInstalled(Recipe):
    """Takes the place of a recipe whose plug-in cannot be loaded, so that the rest of the study still works."""

    model_config = ConfigDict(extra="allow")
    supervision = "true fakes"

    @property
    def missing(self) -> str:
        if isinstance(error := load_plugins().get(self.detector), Exception):
            return f"the plug-in for the detector {self.detector!r} cannot be imported: {error!r}"
        return (
            f"the detector {self.detector!r} is not installed here. Install its plug-in, or see `operabench detectors`"
        )

    @property
    def implementation(self) -> str:  # type: ignore[override]
        raise InputError(f"{self.missing}.")


def named_types() -> dict[str, type[Recipe]]:
    """Returns the recipe class of every detector that has a name: those that a study can train, and `pretrained`."""
    return recipe_types() | {"pretrained": Pretrained}


def recipe_type(detector: str) -> type[Recipe]:
    return FromFile if ".py:" in detector else named_types().get(detector, NotInstalled)


def parse_recipe(values: Mapping[str, Any], root: Path) -> Recipe:
    """Returns the checked recipe. Relative paths in it start at `root`."""
    return recipe_type(values["detector"]).model_validate(values, context={"root": root})
