"""A small study of four people's files, under the real DVC and Dagster."""

import json
import re
import shutil
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import dagster as dg
import pytest

from assets.graph.graph import Graph
from assets.study.params_file import edit_params
from assets.study.workspace import Workspace
from assets.versioning.fingerprints import SOURCE
from dagster_project.build import build_definitions
from tests.browsing import browser_page, free_port, running, serving
from tests.guides import compute, follow
from tests.miniatures import film
from tests.workspaces import TINY, call, contents, git, new_workspace

pytestmark = pytest.mark.integration

OUTPUTS = ("data", "models", "results")
PACKAGES = ("operabench", "dagster_project", "assets", "reports", "detectors", "sample_footage", "operadata")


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
    view = call(root, "tests.dagster_project.dagster_view", **{"PYTHONPATH": str(SOURCE)} | environment)
    assert by_dvc(root, **environment) == ours == set(view.stdout.split())
    return ours


def ran(root):
    return re.findall(r"^\[\d+/\d+\] (\S+)", call(root, "operabench", "run").stderr, re.MULTILINE)


def untimed(root):
    return {name: data for name, data in contents(root, *OUTPUTS).items() if not re.search("costs|index.html", name)}


def set_rate(root, rate):
    edit_params(root / "params.yaml", lambda params: params["recipes"]["two"].update(lr=rate))


def test_dvc_alone_gives_the_same_outputs_and_sees_code_edits_in_a_checkout(tmp_path, footage, finished):
    root = started(tmp_path / "checkout", footage)
    for package in (*PACKAGES, "tests"):
        shutil.copytree(SOURCE / package, root / package)
    inside = {"PYTHONPATH": str(root)}
    call(root, "operabench", "sync", **inside)
    call(root, "dvc", "repro", **inside)
    assert untimed(root) == untimed(finished)
    assert stale(root, **inside) == set()
    with (root / "reports/metrics/definitions.py").open("a") as code:
        code.write("# edited\n")
    assert by_dvc(root, **inside) == stale(root, **inside) == {"report"}


def test_a_learning_rate_reruns_one_detector_and_the_report(moved):
    set_rate(moved, 0.01)
    assert stale(moved) == {"train-main-two", "report"}
    assert ran(moved) == ["train-main-two", "score-main-two", "report"]
    assert stale(moved) == set()
    assert "main-two.clips.f" in call(moved, "dvc", "metrics", "diff", "--all").stdout
    plots = json.loads(call(moved, "dvc", "plots", "diff", "--json").stdout)
    assert "video_auc" in json.dumps(plots["data"]["results/tables/benchmark.csv"])
    assert "loss" in json.dumps(plots["data"]["models/main-two/curves.csv"])


def test_a_deleted_output(moved, finished):
    shutil.rmtree(moved / "data/clips/motion")
    (moved / "results/tables/ablation.tex").unlink()
    assert stale(moved) == {"extract-clips", "validate", "report"}
    assert ran(moved) == ["extract-clips", "report"]
    assert contents(moved, *OUTPUTS) == contents(finished, *OUTPUTS)


@pytest.fixture
def clone(moved, tmp_path):
    call(moved, "dvc", "remote", "add", "--default", "folder", tmp_path / "remote")
    call(moved, "dvc", "push")
    git(moved, "commit", "-am", "Add a remote")
    said = follow("review", tmp_path, STUDY=moved)
    assert "Everything is up to date" in said and "main-one.clips.frame_auc" in said
    return tmp_path / "review"


def test_a_clone_needs_no_footage_and_notices_a_replaced_file(moved, clone, tmp_path, footage):
    assert stale(clone) == set() and contents(clone, *OUTPUTS) == contents(moved, *OUTPUTS)
    assert "Everything is up to date" in call(clone, "operabench", "run").stdout
    auc = json.loads((clone / "metrics.json").read_text())["main-one"]["clips"]["frame_auc"]
    assert float(re.search(r"main-one +clips +(\S+)", compute("review", clone))[1]) == pytest.approx(auc, abs=1e-5)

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
        "report",  # The refused stage lost its costs.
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


def ask(address, query):
    """None while Dagster is not answering."""
    body, kind = json.dumps({"query": query}).encode(), {"Content-Type": "application/json"}
    with suppress(OSError):
        request = urllib.request.Request(f"{address}/graphql", body, kind)
        return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))["data"]


def unsynced(address):
    nodes = (ask(address, "{assetNodes {assetKey {path} staleStatus isMaterializable}}") or {}).get("assetNodes")
    return nodes and {
        "/".join(n["assetKey"]["path"]) for n in nodes if n["isMaterializable"] and n["staleStatus"] != "FRESH"
    }


def test_dagster_shows_a_clone_follows_an_edit_and_materialises(clone):
    with serving(clone, "ui") as address, browser_page() as page:
        wait_for(lambda: unsynced(address) == set())
        said = json.dumps(ask(address, "{assetNodes {assetMaterializations(limit: 1) {metadataEntries {label}}}}"))
        assert said.count('"preview"') > 20
        listed = ask(
            address,
            "{repositoriesOrError {... on RepositoryConnection {nodes {jobs {name} sensors {name defaultStatus}}}}}",
        )
        (found,) = listed["repositoriesOrError"]["nodes"]
        assert {"datasets", "training", "everything"} <= {job["name"] for job in found["jobs"]}
        assert {"name": "new_footage", "defaultStatus": "STOPPED"} in found["sensors"]

        (clone / "data/clips/validation.json").unlink()
        wait_for(lambda: "data/clips/validation" in (unsynced(address) or ()))
        page.goto(f"{address}/assets/data/clips/validation")
        page.locator("button", has_text="Materialize").first.click()
        # The browser's requests go out only while Playwright is being called.
        wait_for(lambda: page.wait_for_timeout(500) or unsynced(address) == set(), pause=0)
        page.goto(f"{address}/assets/data/clips/validation?view=checks")
        page.get_by_text("splits_").first.wait_for()
        page.get_by_text(re.compile("succeeded|passed", re.IGNORECASE)).first.wait_for()

        set_rate(clone, 0.01)
        wait_for(lambda: "models/main-two" in (unsynced(address) or ()))


def test_the_footage_sensor_waits_until_copying_has_ended(moved, footage, tmp_path):
    workspace = Workspace(moved)
    workspace.locate("clips", shutil.copytree(footage, tmp_path / "footage"))
    sensor, context = build_definitions(Graph.of(workspace)).get_sensor_def("new_footage"), dg.build_sensor_context()
    assert sensor(context).skip_message == "No new footage."
    film(tmp_path / "footage/singer 9/aria.mp4", 9, 0.4)
    assert "may still be copying" in sensor(context).skip_message
    assert isinstance(sensor(context), dg.RunRequest)


@pytest.mark.slow
def test_dg_dev_shows_a_finished_study_as_fresh(moved):
    port = free_port()
    with running([Path(sys.executable).with_name("dg"), "dev", "--port", str(port)], moved):
        wait_for(lambda: unsynced(f"http://127.0.0.1:{port}") == set())
