"""A cluster, several GPUs, and runs that are cut short."""

import os
import shutil
import signal
import sys
import threading
import time

import psutil
import pytest

from assets.stages.shared.devices import run_on_devices
from assets.study.parameters import Compute
from assets.study.params_file import edit_params
from assets.study.workspace import Workspace
from operadata.common import cluster
from tests.browsing import kill, running
from tests.clusters import ray_cluster
from tests.miniatures import film
from tests.workspaces import MESONET, TINY, call, contents, new_workspace, run_here

pytestmark = pytest.mark.integration


def held(model):
    started = time.time()
    time.sleep(1)
    return model, os.environ["CUDA_VISIBLE_DEVICES"], os.environ.get("RAY_RAYLET_PID"), started


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scale")
    for number in range(4):
        film(folder / "footage" / f"singer-{number}" / "aria.mp4", number, 0.6, sound=False)
    workspace = new_workspace(
        folder / "study", TINY | {"recipes": {"one": MESONET}, "runs": {"main": ["one"]}, "ablations": {}}
    )
    call(workspace.root, "operabench", "add", "clips", folder / "footage", "--forge", "mouth-redraw")
    return workspace


def copy_of(workspace, folder):
    return Workspace(shutil.copytree(workspace.root, folder))


def test_a_cluster_gives_the_same_outputs_and_survives_losing_a_node(fresh, tmp_path):
    here, there = copy_of(fresh, tmp_path / "here"), copy_of(fresh, tmp_path / "there")
    stages = "forge", "extract", "group", "split", "train", "score"
    run_here(here, *stages)
    with ray_cluster(2, gpus=1) as (address, nodes), cluster.using(address):
        given = run_on_devices(there, Compute(), held, "ab")
        assert [found[:2] for found in given] == [("a", "0"), ("b", "0")] and given[0][2] != given[1][2]
        run_here(there, "forge")

        def strike():
            while not list(there.cache("extract").glob("??/*/rows.arrow")):
                time.sleep(0.005)
            kill(nodes[1])

        threading.Thread(target=strike, daemon=True).start()
        run_here(there, *stages[1:])
        assert nodes[1].poll() is not None
    assert contents(there.root, "data") == contents(here.root, "data")
    if os.environ.get("OMP_NUM_THREADS") == "1":  # Training repeats exactly only with as many threads as a node has.
        assert contents(there.root, "models", "results/scores") == contents(here.root, "models", "results/scores")
    assert there.scores("main-one").exists()


def test_each_training_gets_a_gpu_of_its_own(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,6,7")
    given = run_on_devices(Workspace(tmp_path), Compute(gpus=[0, 2]), held, "abc")
    models, gpus, *_ = zip(*given, strict=True)
    assert models == ("a", "b", "c") and set(gpus[:2]) == set(gpus) == {"5", "7"}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_nothing_running_and_the_next_resumes(fresh, tmp_path, capfd, how):
    workspace = copy_of(fresh, tmp_path / "study")
    edit_params(
        workspace.root / "params.yaml",
        lambda params: params["datasets"]["clips"].update(forge=["mouth-redraw", "portrait-puppet"]),
    )
    in_a_terminal = ["env", "--default-signal=INT", "setsid"]  # A shell's background job would ignore Ctrl-C.
    with running([*in_a_terminal, sys.executable, "-P", "-m", "operabench", "run", "forge"], workspace.root) as process:
        while not (
            done := [file for file in workspace.cache("forge").rglob("clip.mp4") if ".partial" not in str(file)]
        ):
            assert process.poll() is None
            time.sleep(0.005)
        family, stamp = process.children(recursive=True), done[0].stat().st_mtime_ns
        os.killpg(process.pid, how)
        assert process.wait(30) != 0
        assert all(p.status() == psutil.STATUS_ZOMBIE for p in psutil.wait_procs(family, 30)[1])
    assert "Traceback" not in capfd.readouterr().err
    assert not (workspace.data("clips") / "videos").exists()
    call(workspace.root, "operabench", "run", "forge")
    assert len(list(workspace.data("clips").glob("videos/*/*.mp4"))) == 12 and done[0].stat().st_mtime_ns == stamp


def test_a_full_disk_leaves_no_output_that_looks_complete(fresh, tmp_path):
    """A limit on the size of files fails a write half way, as a full disk does."""
    workspace = copy_of(fresh, tmp_path / "study")
    stage = run_here(workspace, "forge").stages["extract-clips"]
    command = ["prlimit", "--fsize=500000", sys.executable, *stage.command.split()[1:]]
    with running(command, workspace.root) as process:
        assert process.wait(120) == 1
    assert "File too large" in workspace.failure(stage.name).read_text()
    assert [path.name for path in workspace.data("clips").iterdir()] == ["videos"]
    assert (
        "8 clips and 32 crops kept; 0 clips decoded" in call(workspace.root, "assets", stage.name, stage.shape).stderr
    )
