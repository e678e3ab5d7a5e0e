"""The forgers by name. Importing this is cheap, so that a study is checked before any work."""

import os
import shlex
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from operadata.common.errors import InputError
from operadata.forgers.installation import Installation
from operadata.settings import Generator

if TYPE_CHECKING:
    from operadata.forgers.inputs import ForgerInput, Frames

Forge = Callable[["ForgerInput"], "Frames"]


@dataclass(frozen=True)
class Forger:
    forge: Forge
    script: str = ""
    """An external generator's entry point, relative to its checkout."""
    checkpoints: tuple[str, ...] = ()
    """Its default weights, of which the first that exists is used: a file, or a folder if the name ends with `/`."""
    fixed_flags: tuple[str, ...] = ()
    """Options that the user may not give, because the result could then not be found or put back in its frame."""

    @property
    def external(self) -> bool:
        return bool(self.script)


FORGERS: dict[str, Forger] = {}
PYTHON = ("python", "python3")
"""At the start of a command, these stand for the generator's own Python."""


def register(name: str, script: str = "", checkpoints: str = "", fixed_flags: str = "") -> Callable[[Forge], Forge]:
    def add(forge: Forge) -> Forge:
        FORGERS[name] = Forger(forge, script, tuple(checkpoints.split()), tuple(fixed_flags.split()))
        return forge

    return add


@register("mouth-redraw")
def _mouth_redraw(inputs: "ForgerInput") -> "Frames":
    from operadata.forgers.mouth_redraw import paint

    return inputs.painted_by(paint)


@register("portrait-puppet")
def _portrait_puppet(inputs: "ForgerInput") -> "Frames":
    from operadata.forgers.portrait_puppet import paint

    return inputs.painted_by(paint)


@register(
    "wav2lip",
    script="inference.py",
    checkpoints="checkpoints/wav2lip_gan.pth checkpoints/Wav2Lip-SD-GAN.pt",
    fixed_flags="--checkpoint_path --face --audio --outfile --box --pads --crop --resize_factor --rotate --static",
)
def _wav2lip(inputs: "ForgerInput") -> "Frames":
    from operadata.forgers.wav2lip import forge

    return forge(inputs)


@register(
    "sadtalker",
    script="inference.py",
    checkpoints="checkpoints/",
    fixed_flags="--checkpoint_dir --source_image --driven_audio --result_dir --preprocess",
)
def _sadtalker(inputs: "ForgerInput") -> "Frames":
    from operadata.forgers.sadtalker import forge

    return forge(inputs)


def _command(inputs: "ForgerInput") -> "Frames":
    from operadata.forgers.command import forge

    return forge(inputs)


def forger_of(name: str) -> Forger:
    """Returns the registered forger. Any other name is that of a generator that is declared as a command."""
    return FORGERS.get(name, Forger(_command))


def is_external(name: str) -> bool:
    return name not in FORGERS or FORGERS[name].external


def forger_names(generators: Mapping[str, Generator]) -> list[str]:
    """Returns the registered forgers, and those of the generators that have a command."""
    return [*FORGERS, *(name for name, generator in generators.items() if generator.command)]


def locate(name: str, generator: Generator, base: Path) -> Installation:
    """Finds an external generator's parts, or raises an error that names the missing one."""
    forger, key = forger_of(name), f"generators.{name}"
    if generator.checkout is None:
        raise InputError(f"{name} runs from your own checkout. Say where it is: operabench locate {name} FOLDER")
    # Links stay unresolved: a virtual environment's Python finds its packages from where the link lies.
    checkout = _path(base.absolute(), generator.checkout)
    if not checkout.is_dir():
        raise InputError(f"`{key}.checkout`: {checkout} is not a folder.")
    words = shlex.split(generator.command) or ["python", forger.script]
    code = tuple(file for word in words if word not in PYTHON and (file := _named_file(checkout, word)))
    if absent := [word for word in words if word.endswith(".py") and not _named_file(checkout, word)]:
        raise InputError(f"`{key}.checkout`: {checkout} holds no {absent[0]}.")
    python = _path(checkout, generator.python)
    program = _program(key, checkout, python, words[0])
    choices = [
        _path(checkout, text) for text in ([generator.checkpoint] if generator.checkpoint else forger.checkpoints)
    ]
    checkpoint = max(choices, key=Path.exists, default=None)
    found = Installation(generator, checkout, python, program, code, checkpoint)
    if checkpoint:
        is_folder = forger.checkpoints[0].endswith("/") if forger.checkpoints else checkpoint.is_dir()
        if not (checkpoint.is_dir() and found.weights if is_folder else checkpoint.is_file()):
            wanted = "a folder of weights" if is_folder else "a file"
            raise InputError(f"`{key}.checkpoint`: {' or '.join(map(str, choices))} is not {wanted}.")
    elif "checkpoint" in generator.placeholders:
        raise InputError(f"`{key}.checkpoint`: the command uses {{checkpoint}}, so name the weights.")
    for flag in generator.flags:
        if flag.partition("=")[0] in forger.fixed_flags:
            raise InputError(f"`{key}.flags`: remove {flag}. OperaBench chooses the files and the framing.")
    return found


def generator_files(name: str, generator: Generator, base: Path) -> list[Path]:
    """Returns the code and weights whose hashes fingerprint an external generator."""
    found = locate(name, generator, base)
    return [*found.code, *found.weights]


def _program(key: str, checkout: Path, python: Path, word: str) -> Path:
    if word in PYTHON:
        if not shutil.which(python):
            raise InputError(f"`{key}.python`: {python} is not a program. Name the Python of its environment.")
        return python
    found = shutil.which(_path(checkout, word)) or shutil.which(python.parent / word) or shutil.which(word)
    if not found:
        raise InputError(f"`{key}.command`: {word} is not a program in {checkout}, beside its Python or on the PATH.")
    return Path(found).absolute()


def _named_file(checkout: Path, word: str) -> Path | None:
    """Returns the file that a word of a command names, as a path or as a Python module."""
    paths = checkout / word.rpartition("=")[2], checkout / f"{word.replace('.', '/')}.py"
    return next(filter(os.path.isfile, paths), None)


def _path(start: Path, text: str) -> Path:
    return start / os.path.expanduser(text)  # noqa: PTH111  Path.expanduser raises for an unknown user.
