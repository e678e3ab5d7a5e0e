"""Two colleagues on one study, under the real git, DVC and Dagster."""

import re
import shutil

import pandas as pd
import pytest
from dvc.repo import Repo

from assets.stages import report
from assets.stages.report_tracking import log_runs
from assets.study.params_file import edit_params
from assets.study.workspace import BLOCKS, PARAMS, Workspace
from assets.versioning.dvc_files import dvc_hash
from assets.versioning.merging import settle_merge
from assets.versioning.revisions import Revision
from assets.versioning.sync import sync
from operabench.commands.add import add
from operadata.common.errors import InputError
from tests.guides import follow
from tests.miniatures import film
from tests.operadata.layouts.trees import put
from tests.workspaces import MESONET, git, run_here

pytestmark = pytest.mark.integration


@pytest.mark.slow
def test_the_guide(moved, tmp_path, monkeypatch):
    for name in ("AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"):
        monkeypatch.setenv(f"GIT_{name}", "test")
    git(tmp_path, "clone", "--bare", moved, "study.git")
    places = {"STUDY": tmp_path / "study.git", "STORE": tmp_path / "store", "PACK": put(tmp_path / "pack", ["a.onnx"])}
    follow("team#Share the study", moved, **places)
    assert "Everything is up to date" in follow("team#Join it", tmp_path, **places)

    clone = tmp_path / "study"
    for number, name in enumerate(("aria", "duet"), 4):
        film(tmp_path / f"new/singer 4/{name}.mp4", number, 0.8, sound=False)
    said = follow("team#Add clips without the old footage", clone, DATASET="clips", FOLDER=tmp_path / "new")
    assert "2 clips transcoded and 2 fakes made" in said and "12 clips and 48 crops kept; 4 clips decoded" in said
    said = follow("team#See what changed", clone)
    assert re.search(r"4 clips added \(main: test in fold \d.*\n.*1 person added .*: singer 4", said)
    assert "differ: 8 clips before, 12 after, 8 in common" in said
    assert re.search(r"main-one on clips: clip AUC .* to .*, on 8 clips", said)

    def add_recipe(params):
        params["recipes"]["three"] = MESONET | {"lr": 0.01}
        params["runs"]["main"].append("three")
        params["tracking"] = "tensorboard"

    edit_params(moved / PARAMS, add_recipe)
    said = follow("team#Merge two branches", moved)
    assert "Merge conflict in dvc.lock" in said and "3 new runs logged" in said and "train-main-one" not in said
    after = said.split("Settled ")[1].split("Merge remote-tracking")[0]
    assert set(re.findall(r"^([\w-]+): ", after, re.MULTILINE)) == {"train-main-three", "score-main-three", "report"}
    assert "Clips of clips not on this machine, so taken as unchanged: 2" in after
    assert dvc_hash(moved / "results/scores/main-one.parquet") == dvc_hash(clone / "results/scores/main-one.parquet")
    assert dvc_hash(moved / "metrics.json") == Revision(Workspace(moved), "HEAD").outputs["metrics.json"]

    assert "Froze 12 test clips" in follow("team#Freeze the test set", moved)
    splits = dvc_hash(moved / "data/clips/splits.parquet")
    run_here(Workspace(moved), "split")
    assert dvc_hash(moved / "data/clips/splits.parquet") == splits
    with (moved / "exclusions/clips.csv").open("a") as exclusions:
        exclusions.write("singer 4/duet.mp4,,off key\n")
    with pytest.raises(InputError, match=r"2 frozen test clips .*singer 4/duet\.mp4"):
        run_here(Workspace(moved), "forge", "extract", "group", "split")


def test_both_sides_add_clips_and_the_merge_needs_no_footage(moved, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(moved)
    workspace = Workspace(moved)
    git(moved, "tag", "start")
    for number in (4, 5):
        git(moved, "switch", "--create", f"side-{number}", "start")
        with Repo(str(moved)) as repo:
            repo.checkout()
        film(tmp_path / f"new/singer {number}/aria.mp4", number, 0.8, sound=False)
        add("clips", tmp_path / "new", None, None, None, False, [], append=True)
        run_here(workspace, "forge", "extract", "group")
        with Repo(str(moved)) as repo:
            for stage in ("forge-clips", "extract-clips", "group"):
                repo.commit(stage, force=True)
        git(moved, "commit", "-am", "Add a clip")
        shutil.rmtree(tmp_path / "new")
        shutil.rmtree(workspace.cache(""))
    with pytest.raises(InputError, match="No merge is in progress"):
        settle_merge(workspace)
    git(moved, "merge", "side-4", check=False)

    assert {BLOCKS, "dvc.lock", "inventory/clips.csv"} <= set(settle_merge(workspace))
    git(moved, "commit", "--no-edit")
    assert pd.read_csv(moved / BLOCKS)["identity"].tolist() == [f"singer {number}" for number in range(6)]
    assert Revision(workspace).stages["train-main-one"] == Revision(workspace, "start").stages["train-main-one"]
    capsys.readouterr()
    run_here(workspace, "forge", "extract")
    said = capsys.readouterr().err
    assert "0 clips transcoded and 0 fakes made" in said and "12 clips and 48 crops kept; 0 clips decoded" in said


def read_tensorboard(workspace):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from tensorboard.plugins.hparams import metadata

    (folder,) = workspace.local.glob("tensorboard/main-one/*")
    events = EventAccumulator(str(folder)).Reload()
    start = events.PluginTagToContent("hparams")[metadata.SESSION_START_INFO_TAG]
    parameters = metadata.parse_session_start_info_plugin_data(start).hparams
    return {key: value.string_value for key, value in parameters.items()}, lambda key: events.Scalars(key)


def read_mlflow(workspace):
    from mlflow import MlflowClient
    from mlflow.telemetry import get_telemetry_client

    client = MlflowClient(f"sqlite:///{workspace.local}/mlflow.db")
    (run,) = client.search_runs([client.get_experiment_by_name("operabench").experiment_id], "run_name = 'main-one'")
    assert get_telemetry_client() is None
    return run.data.params, lambda key: client.get_metric_history(run.info.run_id, key)


@pytest.mark.parametrize(("tracker", "read"), [("tensorboard", read_tensorboard), ("mlflow", read_mlflow)])
def test_each_run_is_logged_once(moved, monkeypatch, capsys, tracker, read):
    pytest.importorskip(tracker)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    edit_params(moved / PARAMS, lambda params: params.update(tracking=tracker))
    graph, _ = sync(workspace := Workspace(moved))
    results = report._read_results(workspace, graph.study, **graph.stages["report"].args)
    metrics = report._headline_metrics(results)
    for _ in range(2):
        log_runs(workspace, graph.study, results, metrics)
    assert re.findall(r"(\d) new runs", capsys.readouterr().err) == ["2", "0"]

    parameters, history = read(workspace)
    assert parameters["recipe/detector"] == "mesonet"
    assert parameters["datasets/clips/clips"] == Revision(workspace).outputs["data/clips/clips.parquet"]
    assert history("test/clips/frame_auc")[0].value == pytest.approx(metrics["main-one"]["clips"]["frame_auc"])
    first = pd.read_csv(moved / "models/main-one/curves.csv").iloc[0]
    point = history(f"loss/{first['model']}")[0]
    assert (point.step, point.value) == (first["epoch"], pytest.approx(first["loss"]))
