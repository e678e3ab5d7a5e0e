"""A small study of four people's files, under the real DVC and Dagster."""

import json
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from assets.code import SOURCE
from assets.environment import tool_environment
from assets.params import edit_params
from tests.pipeline.miniatures import film
from tests.workspaces import TINY, call, contents, git, new_workspace

OUTPUTS = ("data", "models", "results")
PACKAGES = ("operabench", "dagster_project", "assets", "reports", "detectors", "operadata")


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    for number in range(4):
        film(folder / f"singer {number}" / "aria.mp4", number, 0.8, sound=False)
    return folder


def started(root, footage):
    new_workspace(root, TINY)
    call(root, "operabench", "add", "clips", footage, "--forge", "mouth-redraw")
    return root


@pytest.fixture(scope="module")
def finished(tmp_path_factory, footage):
    root = started(tmp_path_factory.mktemp("finished"), footage)
    assert "Benchmark" in call(root, "operabench", "run").stdout
    git(root, "add", ".")
    git(root, "commit", "-m", "Run")
    return root


@pytest.fixture
def moved(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "moved")


def by_dvc(root, **environment):
    return set(json.loads(call(root, "dvc", "status", "--json", **environment).stdout))


def stale(root, **environment):
    """The stages that DVC calls stale, once Dagster and `operabench status` are seen to agree."""
    ours = set(re.findall(r"^([\w-]+): ", call(root, "operabench", "status", **environment).stdout, re.MULTILINE))
    view = call(root, "tests.pipeline.dagster_view", **{"PYTHONPATH": str(SOURCE)} | environment)
    assert by_dvc(root, **environment) == ours == set(view.stdout.split())
    return ours


def ran(root):
    return re.findall(r"^\[\d+/\d+\] (\S+)", call(root, "operabench", "run").stderr, re.MULTILINE)


def set_rate(root, rate):
    edit_params(root / "params.yaml", lambda params: params["recipes"]["two"].update(lr=rate))


def test_dvc_alone_gives_the_same_outputs_and_sees_code_edits_in_a_checkout(tmp_path, footage, finished):
    root = started(tmp_path / "checkout", footage)
    for package in (*PACKAGES, "tests"):
        shutil.copytree(SOURCE / package, root / package)
    inside = {"PYTHONPATH": str(root)}
    call(root, "operabench", "sync", **inside)
    call(root, "dvc", "repro", **inside)
    assert contents(root, *OUTPUTS) == contents(finished, *OUTPUTS)
    assert stale(root, **inside) == set()
    with (root / "reports/metrics.py").open("a") as code:
        code.write("# edited\n")
    assert by_dvc(root, **inside) == stale(root, **inside) == {"report"}


def test_a_learning_rate_reruns_one_detector_and_the_report(moved):
    set_rate(moved, 0.01)
    assert stale(moved) == {"train-main-two", "report"}
    assert ran(moved) == ["train-main-two", "score-main-two", "report"]
    assert stale(moved) == set()
    assert "main-two.clips.f" in call(moved, "dvc", "metrics", "diff", "--all").stdout
    plots = json.loads(call(moved, "dvc", "plots", "diff", "--json").stdout)
    assert "loss" in json.dumps(plots["data"]["models/main-two/curves.csv"])


def test_a_deleted_output(moved, finished):
    shutil.rmtree(moved / "data/clips/motion")
    (moved / "results/tables/ablation.tex").unlink()
    assert stale(moved) == {"extract-clips", "validate", "report"}
    assert ran(moved) == ["extract-clips", "report"]
    assert contents(moved, *OUTPUTS) == contents(finished, *OUTPUTS)


def test_a_clone_needs_no_footage_and_notices_a_replaced_file(moved, tmp_path, footage):
    call(moved, "dvc", "remote", "add", "--default", "folder", tmp_path / "remote")
    call(moved, "dvc", "push")
    git(moved, "commit", "-am", "Add a remote")
    git(tmp_path, "clone", moved, "clone")
    clone = tmp_path / "clone"
    call(clone, "dvc", "pull")
    assert stale(clone) == set() and contents(clone, *OUTPUTS) == contents(moved, *OUTPUTS)
    assert "Everything is up to date" in call(clone, "operabench", "run").stdout

    copy = shutil.copytree(footage, tmp_path / "footage")
    assert "It matches its inventory" in call(clone, "operabench", "add", "clips", copy).stdout
    film(copy / "singer 1" / "aria.mp4", 9, 0.8)
    assert stale(clone) == {"forge-clips"}
    shutil.rmtree(copy)
    assert "The footage of clips is not on this machine" in call(clone, "operabench", "run", check=False).stderr
    assert contents(clone, *OUTPUTS) == contents(moved, *OUTPUTS)


def test_a_new_library_version_makes_its_stages_stale(moved, tmp_path):
    newer = tmp_path / "site" / "torch-99.0.dist-info"
    newer.mkdir(parents=True)
    (newer / "METADATA").write_text("Name: torch\nVersion: 99.0\n")
    refused = call(moved, "dvc", "repro", "-sf", "train-main-one", check=False, PYTHONPATH=str(newer.parent))
    assert "differ from code.yaml. Run `operabench sync`" in refused.stderr
    call(moved, "operabench", "sync", PYTHONPATH=str(newer.parent))
    assert by_dvc(moved) == {
        "forge-clips",
        "extract-clips",
        *(f"{kind}-main-{name}" for kind in ("train", "score") for name in TINY["recipes"]),
    }


def test_two_stages_at_once_are_both_recorded(moved):
    for name in TINY["recipes"]:
        edit_params(moved / "params.yaml", lambda params, name=name: params["recipes"][name].update(lr=0.02))
    both = [
        subprocess.Popen([sys.executable, "-m", "operabench", "run", f"train-main-{name}"], cwd=moved)
        for name in TINY["recipes"]
    ]
    assert [process.wait() for process in both] == [0, 0]
    assert (moved / "dvc.lock").read_text().count("lr: 0.02") == 2


def test_a_stage_edited_while_it_runs_is_not_recorded(moved):
    edit_params(moved / "params.yaml", lambda params: params["recipes"]["two"].update(epochs=30))
    process = subprocess.Popen(
        [sys.executable, "-m", "operabench", "run"], cwd=moved, stderr=subprocess.PIPE, text=True
    )
    wait_for(lambda: any((moved / ".operabench/cache/train").glob("*.checkpoint")), pause=0.01)
    set_rate(moved, 0.03)
    assert "edited while it ran" in process.communicate()[1] and process.returncode == 1
    assert "train-main-two" in by_dvc(moved)


def test_an_experiment_sets_a_parameter(moved):
    identity = {f"GIT_{role}_{what}": "test" for role in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    call(moved, "dvc", "exp", "run", "-S", "recipes.two.epochs=2", **identity)
    assert len((moved / "models/main-two/curves.csv").read_text().splitlines()) == 1 + 3 * 2
    assert stale(moved) == set()


def test_sheets_and_a_release(moved, tmp_path):
    assert Path(call(moved, "operabench", "sheets", "clips").stdout.split(": ")[1].splitlines()[0]).is_file()
    call(moved, "operabench", "release", "clips", tmp_path / "release")
    assert len(list((tmp_path / "release/images").rglob("*.png"))) == 4 * 2 * 4
    with (moved / "exclusions/clips.csv").open("a") as exclusions:
        exclusions.write("singer 1/aria.mp4,,consent withdrawn\n")
    assert "clips is not up to date" in call(moved, "operabench", "release", "clips", "again", check=False).stderr


def wait_for(condition, seconds=90, pause=0.5):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(pause)


@contextmanager
def serving(root, *command):
    """Yields a function that queries the command's Dagster, and gives None while that is not answering."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    program = Path(sys.executable).with_name(command[0])
    server = psutil.Popen([program, *command[1:], "--port", str(port)], cwd=root, env=tool_environment())

    def ask(query):
        body, kind = json.dumps({"query": query}).encode(), {"Content-Type": "application/json"}
        with suppress(OSError):
            request = urllib.request.Request(f"http://127.0.0.1:{port}/graphql", body, kind)
            return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))["data"]

    try:
        yield ask
        listening = [
            c for member in server.children(recursive=True) for c in member.net_connections() if c.status == "LISTEN"
        ]
        assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
    finally:
        for member in [server, *server.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()


def test_an_open_dagster_follows_an_edit_and_materialises(moved):
    def unsynced():
        nodes = (ask("{assetNodes {assetKey {path} staleStatus isMaterializable}}") or {}).get("assetNodes")
        return nodes and {
            "/".join(n["assetKey"]["path"]) for n in nodes if n["isMaterializable"] and n["staleStatus"] != "FRESH"
        }

    with serving(moved, "operabench", "ui") as ask:
        wait_for(lambda: unsynced() == set())
        set_rate(moved, 0.01)
        wait_for(lambda: "models/main-two" in (unsynced() or ()))
        selector = 'repositoryLocationName: "dagster_project.definitions", repositoryName: "__repository__"'
        selector += (
            ', jobName: "__ASSET_JOB", assetSelection: [{path: ["models", "main-two"]}], assetCheckSelection: []'
        )
        launched = ask(f"mutation {{launchRun(executionParams: {{selector: {{{selector}}}}}) {{__typename}}}}")
        assert launched["launchRun"]["__typename"] == "LaunchRunSuccess"
        wait_for(lambda: (now := unsynced()) and "scores/main-two" in now and "models/main-two" not in now)
    assert stale(moved) == {"score-main-two", "report"}


def test_dg_dev_shows_a_finished_study_as_fresh(moved):
    with serving(moved, "dg", "dev") as ask:
        wait_for(
            lambda: (
                {n["staleStatus"] for n in (ask("{assetNodes {staleStatus}}") or {}).get("assetNodes", ())} == {"FRESH"}
            )
        )
