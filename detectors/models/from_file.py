"""Imports a user's Python file, and makes a detector of a class in it."""

import sys
import traceback
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from torch import Tensor, nn

from detectors.base import Detector
from detectors.classifier import Classifier
from detectors.recipes.from_file import FromFile
from operadata.common.errors import InputError
from operadata.common.files import digest, sha256


class ModuleClassifier(Classifier[FromFile]):
    """Trains a plain `nn.Module` that maps images to one logit for "fake", or to two for "real" and "fake"."""

    def __init__(self, recipe: FromFile) -> None:
        super().__init__(recipe)
        try:
            self.network = _user_class(recipe)(**recipe.arguments)
        except TypeError as error:
            raise InputError(f"{recipe.detector} cannot be built from its `arguments`: {error}") from error

    def forward(self, images: Tensor) -> Tensor:
        logits = self.network(images).float()
        if logits.shape[1:] not in ((), (1,), (2,)):
            shape = tuple(logits.shape)
            raise InputError(f"{self.recipe.detector} must give one or two logits an image, not the shape {shape}.")
        return logits[:, 1] - logits[:, 0] if logits.shape[1:] == (2,) else logits.flatten()


def implementation_of(recipe: FromFile) -> str:
    """Returns the `module:Class` of the recipe's `Detector`."""
    if issubclass(_user_class(recipe), Detector):
        return f"{_imported(recipe.file).__name__}:{recipe.class_name}"
    if not recipe.true_fakes:
        raise InputError(f"{recipe.detector} has no loss for real crops alone. Subclass `detectors.base.Detector`.")
    return f"{__name__}:{ModuleClassifier.__name__}"


def _user_class(recipe: FromFile) -> type[nn.Module]:
    if recipe.missing:
        raise InputError(f"{recipe.missing}.")
    found = getattr(_imported(recipe.file), recipe.class_name, None)
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise InputError(f"{recipe.file} has no `nn.Module` class named {recipe.class_name}.")
    return found


def _imported(file: Path) -> ModuleType:
    """Returns the file as a module. It may import the files beside it, which cannot shadow an installed package."""
    name = f"user_detector_{digest(str(file), sha256(file))[:16]}"
    if name not in sys.modules:
        if str(file.parent) not in sys.path:
            sys.path.append(str(file.parent))
        spec = spec_from_file_location(name, file)
        assert spec and spec.loader
        sys.modules[name] = module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except Exception as error:  # The user's code may raise anything.
            del sys.modules[name]
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
            raise InputError(f"{file}{f', line {lines[-1]}' if lines else ''}: {error!r}") from error
    return sys.modules[name]
