"""The commands that need no finished study."""

import importlib.util
import re
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
import typer

from assets.versioning.fingerprints import SOURCE
from operabench.cli import app
from tests.miniatures import film
from tests.workspaces import TINY, call, new_workspace

pytestmark = pytest.mark.integration


def refusal(root, *arguments):
    done = call(root, "operabench", *arguments, check=False)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    return done.stderr


def test_mistakes_get_a_message(tmp_path):
    assert "is not inside a workspace" in refusal(tmp_path, "run")
    root = new_workspace(tmp_path / "study", TINY).root
    assert "is not empty" in refusal(tmp_path, "init", "study")
    assert "has no dataset yet" in refusal(root, "run")
    assert "nowhere" in refusal(root, "add", "clips", "nowhere")
    assert "cannot name a dataset" in refusal(root, "add", "a;b", tmp_path / "study")


def test_a_bad_file_is_listed_and_too_few_people_are_refused(tmp_path):
    for number in range(2):
        film(tmp_path / "clips" / f"singer-{number}" / "a.mp4", number, 0.6, sound=False)
    (tmp_path / "clips/singer-0/broken.mp4").write_text("not a video")
    root = new_workspace(tmp_path / "study", TINY).root
    assert "the built-in forgers will make some" in call(root, "operabench", "add", "clips", "../clips").stdout
    assert "There is no stage 'splits'" in refusal(root, "run", "splits")
    assert "needs at least 3" in refusal(root, "run", "split") and not (root / "data").exists()
    assert "left out singer-0/broken.mp4: unreadable" in call(root, "operabench", "run", "extract").stderr
    assert "singer-0/broken.mp4" in pd.read_parquet(root / "data/clips/rejects.parquet")["path"].tolist()


def test_a_command_that_imported_triton_ends_quietly():
    if not importlib.util.find_spec("triton"):
        pytest.skip("this build of PyTorch has no Triton")
    program = "import triton; from operabench.cli import main; main()"
    ended = subprocess.run([sys.executable, "-c", program, "--version"], capture_output=True, text=True, check=True)
    assert not ended.stderr


def test_extract_needs_no_workspace(tmp_path):
    film(tmp_path / "a.mp4", 0, 1.0)
    call(tmp_path, "operabench", "extract", "a.mp4", "--out", "out", "--detector", "given", "--frames", "3")
    sizes = {table: len(pd.read_parquet(tmp_path / "out" / table)) for table in ("frames", "audio", "motion")}
    assert sizes == {"frames": 3, "audio": 1, "motion": 1}


def test_the_wheel_works_by_itself(tmp_path):
    call(SOURCE, "hatchling", "build", "--target", "wheel", "--directory", tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
        packed = set(archive.namelist())
    assert {file.relative_to(SOURCE).as_posix() for file in SOURCE.glob("[!.]*/**/*.j2")} <= packed
    call(tmp_path, "operabench", "init", "s", PYTHONPATH=str(tmp_path / "site"))
    assert (
        "render-opera: it has not run"
        in call(tmp_path / "s", "operabench", "status", PYTHONPATH=str(tmp_path / "site")).stdout
    )


def test_the_manual_lists_every_command():
    documented = set(re.findall(r"^\| `([\w-]+)", (SOURCE / "docs/commands.md").read_text(), re.MULTILINE))
    assert set(typer.main.get_command(app).commands) <= documented
