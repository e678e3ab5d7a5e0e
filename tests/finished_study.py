"""Fixtures: a small study of four people's files, run to its end by the real DVC and Dagster."""

import shutil
import time

import pytest

from assets.study.params_file import edit_params
from tests.workspaces import TINY, call, git, new_workspace


@pytest.fixture(scope="session")
def singers(tmp_path_factory):
    from tests.miniatures import film

    folder = tmp_path_factory.mktemp("footage")
    for number in range(4):
        film(folder / f"singer {number}" / "aria.mp4", number, 0.8, sound=False)
    return folder


def started(root, footage):
    new_workspace(root, TINY)
    call(root, "operabench", "add", "clips", footage, "--forge", "mouth-redraw")
    return root


@pytest.fixture(scope="session")
def finished(tmp_path_factory, singers):
    root = started(tmp_path_factory.mktemp("finished"), singers)
    assert "Benchmark" in call(root, "operabench", "run").stdout
    git(root, "add", ".")
    git(root, "commit", "-m", "Run")
    return root


@pytest.fixture
def moved(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "moved")


def set_rate(root, rate):
    edit_params(root / "params.yaml", lambda params: params["recipes"]["two"].update(lr=rate))


def wait_for(condition, seconds=90, pause=0.5):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(pause)
