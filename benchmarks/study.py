"""Whole studies, beside the first release with its own libraries. Both sides get that release's parameters."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import yaml

from assets.versioning.fingerprints import SOURCE
from benchmarks.common import PACK, SHARED, timed

RELEASE = "0bb8b98"
QUICK_RUNS = {"main": ["han-plain"], "one-class": ["sdda", "ae-cnn", "ganomaly", "draem", "patchcore", "fatnet-style"]}
"""A part of `quick`, since the whole takes the release over an hour and a half."""


def measure(folder: Path) -> Iterator[str]:
    released = install_release(folder / "release")
    yield _compared(folder, released, "sample", (folder / "release/params.yaml").read_text())

    quick = yaml.safe_load((folder / "release/operabench/templates/quick.yaml").read_text())
    quick |= {"runs": QUICK_RUNS, "ablations": {}}
    quick["faces"]["models"] = str(PACK)
    for speaker in (SHARED / "data/grid").glob("*/"):
        (own := folder / "grid" / speaker.name).mkdir(parents=True)
        shutil.copy(min(speaker.iterdir()), own)
    yield _compared(
        folder, released, "quick", yaml.safe_dump(quick), "grid", str(folder / "grid"), "--role", "pretrain"
    )


def _compared(folder: Path, released: Path, study: str, parameters: str, *dataset: str) -> str:
    """Times `operabench run` in a new workspace under each Python. `dataset` is what `operabench add` is given."""
    sides = {folder / f"{study}-released": released, folder / f"{study}-current": Path(sys.executable)}
    for workspace, python in sides.items():
        _run(folder, python, "init", workspace.name)
        (workspace / "params.yaml").write_text(parameters)
        if dataset:
            _run(workspace, python, "add", *dataset)
    _run(workspace, python, "sync")  # It downloads the backbones, so that neither side is timed doing so.
    before, after = (timed(_run, workspace, python, "run")[0] for workspace, python in sides.items())
    return f"{study}: {RELEASE} {before:.0f} s, current {after:.0f} s, ratio {before / after:.2f}"


def install_release(folder: Path) -> Path:
    """Returns the Python of a new environment that holds the release. A second call reuses it."""
    if folder.exists():
        return folder / ".venv/bin/python"
    uv = shutil.which("uv") or SOURCE / ".uv/bin/uv"
    subprocess.run(["git", "clone", "--quiet", SOURCE, folder], check=True)
    (folder / "excluded.txt").write_text("opencv-python\n")
    install = "pip install --quiet --python .venv --compile-bytecode -c constraints.txt --excludes excluded.txt ."
    for line in (["git", "checkout", "--quiet", RELEASE], [uv, "venv", "-qp", sys.executable], [uv, *install.split()]):
        subprocess.run(line, cwd=folder, check=True)
    return folder / ".venv/bin/python"


def _run(folder: Path, python: Path, *arguments: str) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [python, "-P", "-m", "operabench", *arguments]
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
