"""The whole sample study, beside the first release with its own libraries. Both get that release's parameters."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from assets.versioning.fingerprints import SOURCE
from benchmarks.common import timed

RELEASE = "0bb8b98"


def measure(folder: Path) -> Iterator[str]:
    released = install_release(folder / "release")
    parameters = (folder / "release/params.yaml").read_text()
    _run(folder, Path(sys.executable), "init", "warm-up")
    _run(folder / "warm-up", Path(sys.executable), "sync")  # Neither side is timed downloading the backbone.
    seconds = []
    for name, python in (("released", released), ("current", Path(sys.executable))):
        _run(folder, python, "init", name)
        (folder / name / "params.yaml").write_text(parameters)
        seconds.append(timed(_run, folder / name, python, "run")[0])
    yield f"sample: {RELEASE} {seconds[0]:.0f} s, current {seconds[1]:.0f} s, ratio {seconds[0] / seconds[1]:.2f}"


def install_release(folder: Path) -> Path:
    """Returns the Python of a new environment that holds the release."""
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
