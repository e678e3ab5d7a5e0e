"""A small study of four people's files, under the real DVC and Dagster."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from assets.graph.graph import Graph
from assets.study.params_file import edit_params, read_yaml
from assets.study.workspace import Workspace
from assets.versioning.fingerprints import SOURCE, VERSIONS
from tests.finished_study import set_rate, started, wait_for
from tests.guides import compute, follow
from tests.miniatures import film
from tests.workspaces import TINY, call, contents, git

pytestmark = pytest.mark.integration

OUTPUTS = ("data", "models", "results")
PACKAGES = ("operabench", "dagster_project", "assets", "reports", "detectors", "sample_footage", "operadata")


def by_dvc(root, **environment):
    return set(json.loads(call(root, "dvc", "status", "--json", **environment).stdout))


def stale(root, **environment):
    """Returns the stages that DVC calls stale, after checking that Dagster and `operabench status` agree."""
    ours = set(re.findall(r"^([\w-]+): ", call(root, "operabench", "status", **environment).stdout, re.MULTILINE))
    view = call(root, "tests.dagster_project.dagster_view", **{"PYTHONPATH": str(SOURCE)} | environment)
    assert by_dvc(root, **environment) == ours
    assert set(view.stdout.split()) == set(Graph.of(Workspace(root)).with_descendants(ours))
    return ours


def ran(root):
    return re.findall(r"^\[\d+/\d+\] (\S+)", call(root, "operabench", "run").stderr, re.MULTILINE)


def untimed(root):
    return {name: data for name, data in contents(root, *OUTPUTS).items() if not re.search("costs|index.html", name)}


def test_dvc_alone_gives_the_same_bytes_as_a_parallel_run(tmp_path, singers, finished):
    root = started(tmp_path / "serial", singers)
    call(root, "dvc", "repro")
    assert untimed(root) == untimed(finished)
    assert stale(root) == set()


def test_only_a_declared_change_of_behaviour_retrains(moved, tmp_path):
    site = tmp_path / "site"
    for package in PACKAGES:
        shutil.copytree(SOURCE / package, site / package)

    def stale_after(file, old, new):
        text = (site / file).read_text()
        assert old in text
        (site / file).write_text(text.replace(old, new, 1))
        status = call(moved, "operabench", "status", PYTHONPATH=str(site)).stdout
        return set(re.findall(r"^([\w-]+): ", status, re.MULTILINE))

    (site / "torch-99.0.dist-info").mkdir()
    (site / "torch-99.0.dist-info/METADATA").write_text("Name: torch\nVersion: 99.0\n")
    assert stale_after("operadata/common/progress.py", "import", "# A comment.\nimport") == set()
    assert stale_after("reports/names.py", '"Benchmark"', '"Ranking"') == {"report"}
    version = VERSIONS["train"]
    assert stale_after("assets/versioning/fingerprints.py", f'"train": {version}', f'"train": {version + 1}') == {
        "train-main-one",
        "train-main-two",
        "report",
    }
    assert "differs from code.yaml" in call(moved, "dvc", "repro", "-s", "train-main-one", check=False).stderr


def test_a_learning_rate_reruns_one_detector_and_the_report(moved):
    set_rate(moved, 0.01)
    assert stale(moved) == {"train-main-two", "report"}
    assert ran(moved) == ["train-main-two", "score-main-two", "report"]
    assert stale(moved) == set()
    assert "main-two.clips.f" in call(moved, "dvc", "metrics", "diff", "--all").stdout
    plots = json.loads(call(moved, "dvc", "plots", "diff", "--json").stdout)
    assert "video_auc" in json.dumps(plots["data"]["results/tables/benchmark.csv"])
    assert "loss" in json.dumps(plots["data"]["models/main-two/curves.csv"])


@pytest.mark.slow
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


def test_a_clone_needs_no_footage_and_notices_a_replaced_file(moved, clone, tmp_path, singers):
    assert stale(clone) == set() and contents(clone, *OUTPUTS) == contents(moved, *OUTPUTS)
    assert "Everything is up to date" in call(clone, "operabench", "run").stdout
    auc = json.loads((clone / "metrics.json").read_text())["main-one"]["clips"]["frame_auc"]
    assert float(re.search(r"main-one +clips +(\S+)", compute("review", clone))[1]) == pytest.approx(auc, abs=1e-5)

    copy = shutil.copytree(singers, tmp_path / "footage")
    assert "It matches its inventory" in call(clone, "operabench", "add", "clips", copy).stdout
    film(copy / "singer 1" / "aria.mp4", 9, 0.8)
    assert stale(clone) == {"forge-clips"}
    shutil.rmtree(copy)
    assert "The footage of clips is not on this machine" in call(clone, "operabench", "run", check=False).stderr
    assert contents(clone, *OUTPUTS) == contents(moved, *OUTPUTS)


def test_two_runs_at_once_both_finish_and_share_the_work(moved):
    for name in TINY["recipes"]:
        edit_params(moved / "params.yaml", lambda params, name=name: params["recipes"][name].update(lr=0.02))
    command = [sys.executable, "-m", "operabench", "run", "train"]
    both = [subprocess.Popen(command, cwd=moved, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    said = "".join(process.communicate()[1] for process in both)
    assert [process.returncode for process in both] == [0, 0], said
    assert sorted(re.findall(r"^\[\d/\d\] (\S+)", said, re.MULTILINE)) == ["train-main-one", "train-main-two"]
    assert (moved / "dvc.lock").read_text().count("lr: 0.02") == 2
    assert read_yaml(moved / ".operabench/dagster/dagster.yaml")["telemetry"] == {"enabled": False}


def test_a_stage_edited_while_it_runs_is_not_recorded(moved):
    edit_params(moved / "params.yaml", lambda params: params["recipes"]["two"].update(epochs=30))
    process = subprocess.Popen(
        [sys.executable, "-m", "operabench", "run"], cwd=moved, stderr=subprocess.PIPE, text=True
    )
    wait_for(lambda: any((moved / ".operabench/cache/train").glob("*.checkpoint")), pause=0.01)
    set_rate(moved, 0.03)
    assert "edited while it ran" in process.communicate()[1] and process.returncode == 1
    assert "train-main-two" in by_dvc(moved)


@pytest.mark.slow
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
