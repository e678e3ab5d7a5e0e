"""What the graph is made of: stages, and the assets that pass between them."""

from dataclasses import dataclass
from typing import Any

from operadata.common.files import digest

FACE_MODELS = "face-models"


@dataclass(frozen=True)
class Asset:
    """Files that a stage writes or, if no stage does, a tracked file that the user or `sync` writes."""

    key: str
    paths: tuple[str, ...]
    group: str
    description: str = ""
    schema: str | None = None
    """`module:NAME` of its Arrow schema, which then describes it."""
    in_git: bool = False
    persists: bool = False
    """Whether the stage reads what it wrote the last time."""


@dataclass(frozen=True)
class Stage:
    name: str
    kind: str
    args: dict[str, Any]
    """What `assets.stages.<kind>.run` takes after the workspace and the study."""
    inputs: tuple[Asset, ...]
    outputs: tuple[Asset, ...]
    params: tuple[str, ...] = ()
    """Dotted keys of `params.yaml`."""
    detector: str | None = None
    detector_modules: tuple[str, ...] = ()
    weights: tuple[str, ...] = ()
    """Entries of `code.yaml` that fingerprint the models it runs."""
    footage: tuple[str, ...] = ()
    """Datasets whose own files it reads."""

    @property
    def module(self) -> str:
        return f"assets.stages.{self.kind}"

    @property
    def code_key(self) -> str:
        """Its entry in `code.yaml`."""
        return f"{self.kind}-{self.detector}" if self.detector else self.kind

    @property
    def shape(self) -> str:
        """DVC overlooks a removed dependency, so the command carries a hash of the stage's place in the graph."""
        files = [asset.paths for asset in (*self.inputs, *self.outputs)]
        return digest(repr(self.args), files, self.params, self.weights, self.code_key)[:8]

    @property
    def command(self) -> str:
        return f"python -P -m assets {self.name} {self.shape}"
