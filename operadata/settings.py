"""Typed parameters of dataset building. Importing them is cheap, so that a study is checked before any work."""

import re
import shlex
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Role = Literal["pretrain", "target", "test"]
MAX_CROPS = 2000
PLACEHOLDER = re.compile(r"\{(\w+)\}")
PLACEHOLDERS = ("video", "portrait", "audio", "output", "checkpoint")
PLAIN_NAME = r"\w[\w.-]*"


class Settings(BaseModel):
    """Rejects unknown keys and does not coerce types: `yes` is not 1, and `"3"` is not 3."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class FaceSettings(Settings):
    detector: Literal["insightface", "cascade", "given"] = "insightface"
    models: str = "buffalo_l"
    min_confidence: Share = 0.5
    min_size: Count = 64
    min_visible: Share = 0.75
    min_contrast: Annotated[float, Field(ge=0)] = 4.0
    min_sharpness: Annotated[float, Field(ge=0)] = 0.0
    """Off by default: fakes are often blurred, so a threshold would remove the classes unevenly."""
    min_kept: Share = 0.25


class Sampling(Settings):
    """`count` evenly spaced frames of a clip or, with `every`, each nth frame, thinned evenly to at most `count`."""

    count: Annotated[int, Field(ge=1, le=MAX_CROPS)] = 32
    every: Count | None = None
    windows: bool = True

    @model_validator(mode="before")
    @classmethod
    def _default_count_with_every(cls, values: Any) -> Any:
        return {"count": 500, **values} if isinstance(values, dict) and values.get("every") else values

    @property
    def name(self) -> str:
        return f"every {self.every}, at most {self.count}" if self.every else f"{self.count} frames"


class Preprocessing(Settings):
    """How a model's crops were made, so that prediction can make them in the same way."""

    faces: FaceSettings
    face_models_hash: str | None = None
    frames: Sampling
    scored_crops: Count | None = None
    extracted: list[Sampling] = Field(default_factory=list)
    """Every sampling that was extracted. Tracking runs over all their frames, which shifts keypoints slightly."""
    transcode_crf: int | None = None


class ForgeSettings(Settings):
    seed: Annotated[int, Field(ge=0)] = 0
    crf: Annotated[int, Field(ge=0, le=51)] = 23
    voice: Literal["own", "other"] = "own"
    timeout_s: Count = 1800


class Generator(Settings):
    """The user's own checkout of a published generator. Relative paths start at `checkout`.

    `operabench locate` records the three paths for one machine, and they then replace those in params.yaml.
    """

    checkout: str | None = None
    python: str = ".venv/bin/python"
    checkpoint: str | None = None
    flags: list[str] = Field(default_factory=list)
    command: str = ""
    """How to run a generator that has no adapter. It is split into words as a shell would, but no shell runs it."""
    files: dict[str, str] = Field(default_factory=dict)
    """Small text files that the command reads, by name. They may hold placeholders too."""
    output: str = "result.mp4"
    """Where the command leaves its video."""

    @property
    def placeholders(self) -> set[str]:
        return {name for text in (self.command, *self.files.values()) for name in PLACEHOLDER.findall(text)}

    @property
    def behaviour(self) -> dict[str, Any]:
        """The settings that decide its fakes. The others are paths."""
        return self.model_dump(include={"flags", "command", "files", "output"} if self.command else {"flags"})

    @model_validator(mode="after")
    def _check_command(self) -> Self:
        if not self.command:
            if self.files or self.output != Generator.model_fields["output"].default:
                raise ValueError("`files` and `output` go with a `command`")
            return self
        if not shlex.split(self.command):
            raise ValueError("`command` is blank")
        for name in (*self.files, *self.output.split("/")):
            if not re.fullmatch(PLAIN_NAME, name):
                raise ValueError(f"`files` and `output` stay in the working folder, and {name!r} is not a plain name")
        if unknown := self.placeholders - set(PLACEHOLDERS):
            raise ValueError(f"{{{min(unknown)}}} is not one of the placeholders: {', '.join(PLACEHOLDERS)}")
        if "audio" not in self.placeholders or len(self.placeholders & {"video", "portrait"}) != 1:
            raise ValueError("`command` or `files` must use {audio}, and either {video} or {portrait}")
        return self


class SplitSettings(Settings):
    kind: Literal["strict", "official"] = "strict"
    folds: Annotated[int, Field(ge=3, le=10)] = 5
    """The people are cut into this many parts, of which one is the test set."""
    rotate: bool | None = None
    """Whether each part is the test set in one fold, or only the first is. By default, strict splits rotate."""
    val: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The validation set's size, as a share of one part."""

    @property
    def n_folds(self) -> int:
        rotates = self.kind == "strict" if self.rotate is None else self.rotate
        return self.folds if rotates else 1
