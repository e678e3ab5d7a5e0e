"""Parameters of a detector that is a class in one of the workspace's Python files, as in `my_model.py:Net`."""

from pathlib import Path, PurePosixPath
from typing import Self

from pydantic import Field, JsonValue, model_validator

from detectors.recipe import LocalRecipe, Supervision


class FromFile(LocalRecipe):
    architecture = ("size", "arguments")

    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    """The keyword arguments of an `nn.Module`. A `Detector` finds them in `recipe.arguments`."""
    true_fakes: bool = True
    """If false, it trains on real crops only."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        file, _, name = self.detector.rpartition(":")
        if PurePosixPath(file).is_absolute() or ".." in PurePosixPath(file).parts or not name.isidentifier():
            raise ValueError("name a file inside the workspace and a class in it, as in `my_model.py:Net`")
        return self

    @property
    def file(self) -> Path:
        return self.root / self.detector.rpartition(":")[0]

    @property
    def class_name(self) -> str:
        return self.detector.rpartition(":")[2]

    @property
    def supervision(self) -> Supervision:  # type: ignore[override]
        return "true fakes" if self.true_fakes else "reals only"

    @property
    def missing(self) -> str | None:
        return None if self.file.is_file() else f"the file of the detector {self.detector!r} is not in the workspace"

    @property
    def modules(self) -> tuple[str, str]:
        return __name__, "detectors.models.from_file"

    @property
    def implementation(self) -> str:  # type: ignore[override]
        """Imports the user's file, which nothing does until a model is trained or scored."""
        from detectors.models.from_file import implementation_of

        return implementation_of(self)
