"""The forgers by name. Importing this is cheap, so that a study is checked before any work."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from operadata.common.errors import InputError
from operadata.forgers.installation import Installation
from operadata.settings import Generator

if TYPE_CHECKING:
    from operadata.forgers.inputs import ForgerInput
    from operadata.forgers.painting import FaceFrame

Forge = Callable[["ForgerInput"], Iterator["FaceFrame"]]
"""Yields one image and its face for each input frame. The face is None if the frame was not altered."""


@dataclass(frozen=True)
class Forger:
    forge: Forge
    script: str = ""
    """An external generator's entry point, relative to its checkout."""
    checkpoint: str = ""
    """Its default weights: a file, or a folder if the name ends with `/`."""
    fixed_flags: tuple[str, ...] = ()
    """Options that the user may not give, because the result could then not be found or put back in its frame."""

    @property
    def external(self) -> bool:
        return bool(self.script)


FORGERS: dict[str, Forger] = {}


def register(name: str, script: str = "", checkpoint: str = "", fixed_flags: str = "") -> Callable[[Forge], Forge]:
    def add(forge: Forge) -> Forge:
        FORGERS[name] = Forger(forge, script, checkpoint, tuple(fixed_flags.split()))
        return forge

    return add


@register("mouth-redraw")
def _mouth_redraw(inputs: "ForgerInput") -> Iterator["FaceFrame"]:
    from operadata.forgers.mouth_redraw import paint

    return paint(inputs.frames(), inputs.loudness(), inputs.rng)


@register("portrait-puppet")
def _portrait_puppet(inputs: "ForgerInput") -> Iterator["FaceFrame"]:
    from operadata.forgers.portrait_puppet import paint

    return paint(inputs.frames(), inputs.loudness(), inputs.rng)


@register(
    "wav2lip",
    script="inference.py",
    checkpoint="checkpoints/wav2lip_gan.pth",
    fixed_flags="--checkpoint_path --face --audio --outfile --box --pads --crop --resize_factor --rotate --static",
)
def _wav2lip(inputs: "ForgerInput") -> Iterator["FaceFrame"]:
    from operadata.forgers.wav2lip import forge

    return forge(inputs)


@register(
    "sadtalker",
    script="inference.py",
    checkpoint="checkpoints/",
    fixed_flags="--checkpoint_dir --source_image --driven_audio --result_dir --preprocess",
)
def _sadtalker(inputs: "ForgerInput") -> Iterator["FaceFrame"]:
    from operadata.forgers.sadtalker import forge

    return forge(inputs)


def locate(name: str, generator: Generator, base: Path) -> Installation:
    """Finds an external generator's parts, or raises an error that names the missing one."""
    forger, key = FORGERS.get(name), f"generators.{name}"
    if forger is None or not forger.external:
        known = ", ".join(other for other, candidate in FORGERS.items() if candidate.external)
        raise InputError(f"`{key}`: the external generators are {known}.")
    if generator.checkout is None:
        raise InputError(f"{name} runs from your own checkout. Say where it is: operabench locate {name} FOLDER")
    # Links stay unresolved: a virtual environment's Python finds its packages from where the link lies.
    checkout = _path(base.absolute(), generator.checkout)
    python, checkpoint = _path(checkout, generator.python), _path(checkout, generator.checkpoint or forger.checkpoint)
    found = Installation(checkout, python, checkout / forger.script, checkpoint, tuple(generator.flags))
    if not found.script.is_file():
        lack = f"holds no {forger.script}" if checkout.is_dir() else "is not a folder"
        raise InputError(f"`{key}.checkout`: {checkout} {lack}.")
    if not python.is_file() or not os.access(python, os.X_OK):
        raise InputError(f"`{key}.python`: {python} is not a program. Name the Python of the generator's environment.")
    if forger.checkpoint.endswith("/"):
        if not checkpoint.is_dir() or not found.weights:
            raise InputError(f"`{key}.checkpoint`: {checkpoint} is not a folder of weights.")
    elif not checkpoint.is_file():
        raise InputError(f"`{key}.checkpoint`: {checkpoint} is not a file.")
    for flag in generator.flags:
        if flag.partition("=")[0] in forger.fixed_flags:
            raise InputError(f"`{key}.flags`: remove {flag}. OperaBench chooses the files and the framing.")
    return found


def generator_files(name: str, generator: Generator, base: Path) -> list[Path]:
    """Returns the script and weights whose hashes fingerprint an external generator."""
    found = locate(name, generator, base)
    return [found.script, *found.weights]


def _path(start: Path, text: str) -> Path:
    return start / os.path.expanduser(text)  # noqa: PTH111  Path.expanduser raises for an unknown user.
