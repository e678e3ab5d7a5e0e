"""Parameters, the graph, and the files made from it."""

import re
import subprocess
import sys

import pytest
from dagster import AssetSelection

from assets.graph.graph import Graph
from assets.graph.plan import plan_stages
from assets.study.params_file import check_study, read_params
from assets.study.runs import plan_runs
from assets.study.workspace import CODE, PARAMS, PIPELINE, Workspace
from assets.versioning.dvc_files import code_text, pipeline_text
from assets.versioning.fingerprints import SOURCE
from dagster_project.build import build_definitions
from operabench.commands.init import FILES, TEMPLATES
from operadata.common.errors import InputError
from tests.workspaces import template

SAMPLE = (TEMPLATES / "sample.yaml").read_text()


def study_from(tmp_path, text):
    (tmp_path / PARAMS).write_bytes(text.encode())
    return check_study(read_params(tmp_path / PARAMS), tmp_path / PARAMS)


def test_the_checkout_holds_the_sample_study_in_sync():
    graph = Graph.of(Workspace(SOURCE))
    assert (SOURCE / PARAMS).read_text() == SAMPLE
    assert (SOURCE / PIPELINE).read_text() == pipeline_text(graph), "run `operabench sync`"
    assert (SOURCE / CODE).read_text() == code_text(graph), "run `operabench sync`"
    for source, name in FILES.items():
        assert set((TEMPLATES / source).read_text().splitlines()) <= set((SOURCE / name).read_text().splitlines())


def test_a_string_selects_assets():
    assets = build_definitions(Graph.of(Workspace(SOURCE))).resolve_asset_graph()
    chosen = AssetSelection.from_string('key:"models/main-han"+1').resolve(assets)
    assert {key.to_user_string() for key in chosen} == {"models/main-han", "scores/main-han"}


@pytest.mark.integration
@pytest.mark.parametrize("module", ["operabench.cli", "dagster_project.definitions", "operabench.commands.run"])
def test_no_heavy_library_loads_early(module):
    code = f"import sys, {module}; print(*{{'torch', 'timm', 'great_expectations', 'insightface'}} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=SOURCE, capture_output=True, check=True).stdout.strip() == b""
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("    lr: 0.001", "    lrate: 0.001", "recipes.han-plain.lrate: there is no such key"),
        ("lr: 0.001", "lr: 0,001", "recipes.han-plain.lr: it should be a valid number, not '0,001'"),
        ("augment: true", "augment: yes", "recipes.han-robust.augment: it should be a valid boolean, not 'yes'"),
        ("detector: sdda", "detector: 3", "a recipe is a mapping that names a `detector`"),
        ("start_from: han-plain", "start_from: sdda", "the detector of sdda, 'sdda' is not one of: han-visual"),
        ("start_from: han-plain", "start_from: han-robust", "depend on each other in a cycle"),
        ("start_from: han-plain", "start_from: han", "cannot build on one that trains on `target`"),
        ("detector: sdda", "detector: han-multimodal", "the audio branch needs `sync_from`"),
        ("han, sdda]", "han, sda]", "runs.main: the recipe 'sda' is not one of"),
        ("  crf: 23", "  crf: 23\n  crf: 30", 'duplicate key "crf"'),
        ("  crf: 23", "\tcrf: 23", "is not valid YAML"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    assert old in SAMPLE
    with pytest.raises(InputError, match=rf"(?s)params\.yaml.*{re.escape(message)}"):
        study_from(tmp_path, SAMPLE.replace(old, new, 1))


def test_params_as_people_save_them(tmp_path):
    typed = "\ufeff" + SAMPLE.replace("0.001", "1e-3").replace("\n", "\r\n")
    assert study_from(tmp_path, typed) == study_from(tmp_path, SAMPLE)


def test_the_paper_study_plans_both_papers():
    study = check_study(template("paper"), TEMPLATES)
    stages = {stage.name: stage for stage in plan_stages(study, sorted(study.datasets))}
    parents = {asset.key for asset in stages["train-han-han"].inputs if asset.group == "models"}
    assert parents == {"models/han-han-robust", "models/han-av-sync"}
    assert {asset.key.split("/")[1] for asset in stages["train-sdda-celeb-sdda"].inputs} == {"celeb-df"}
    assert [condition.crf for condition in stages["recompress-celeb-df"].args["conditions"]] == [35]


def test_without_pretraining_data_a_run_starts_afresh():
    study = check_study(template("quick") | {"datasets": {"mine": {"layout": "folders"}}}, TEMPLATES)
    runs = {run.recipe: run for run in plan_runs(study, ["mine"])}
    assert not runs["han-robust"].training
    assert list(runs["han"].parents) == ["sync_from"] and runs["han"].trained_on == "mine"
