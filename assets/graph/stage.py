"""The two parts of the graph: stages, and the assets that they read and write."""

from dataclasses import dataclass
from typing import Any

from operadata.common.files import digest

FACE_MODELS, PRETRAINED, DETECTOR = "face-models", "weights-", "detector-"
"""Keys of `code.yaml`. The second is followed by a recipe's name, and the third by a detector's."""


@dataclass(frozen=True)
class Asset:
    """Files that a stage writes, or a git-tracked file that the user or `sync` writes."""

    key: str
    paths: tuple[str, ...]
    group: str
    description: str = ""
    schema: str | None = None
    """The `module:NAME` of its Arrow schema, which supplies the description."""
    in_git: bool = False
    persists: bool = False
    """Whether the stage reads its own earlier output, which DVC must then not delete."""


@dataclass(frozen=True)
class Stage:
    name: str
    kind: str
    args: dict[str, Any]
    """The arguments of `assets.stages.<kind>.run`, after the workspace and the study."""
    inputs: tuple[Asset, ...]
    outputs: tuple[Asset, ...]
    params: tuple[str, ...] = ()
    """The dotted keys of `params.yaml` that it reads."""
    detector: str | None = None
    weights: tuple[str, ...] = ()
    """The keys of `code.yaml` that hold the hashes of the pretrained models it loads."""
    footage: tuple[str, ...] = ()
    """The datasets whose original files it reads."""

    @property
    def module(self) -> str:
        return f"assets.stages.{self.kind}"

    @property
    def code_key(self) -> str:
        """The key of `code.yaml` that holds the version of this kind of stage."""
        return "extract" if self.kind == "recompress" else self.kind

    @property
    def detector_key(self) -> str:
        """The key of `code.yaml` that holds its detector's version. DVC would split a key at a dot."""
        return f"{DETECTOR}{self.detector}".replace(".", "_")

    @property
    def code_keys(self) -> tuple[str, ...]:
        """All the keys of `code.yaml` that it depends on."""
        return (self.code_key, *([self.detector_key] if self.detector else []), *self.weights)

    @property
    def shape(self) -> str:
        """A hash of its arguments and files. It is part of the command, because DVC overlooks a removed dependency."""
        files = [asset.paths for asset in (*self.inputs, *self.outputs)]
        return digest(repr(self.args), files, self.params, self.code_keys)[:8]

    @property
    def command(self) -> str:
        return f"python -P -m assets {self.name} {self.shape}"
