"""Training and scoring as stages."""

import re
import shutil
import textwrap
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from safetensors.torch import load_file, save_file

from assets.study.workspace import Workspace
from detectors.engine import training
from operadata import schemas
from operadata.common.files import remove
from operadata.common.tables import read_table, write_table
from tests.detectors.training import recipe_of
from tests.rendered_study import STUDY
from tests.workspaces import MESONET, call, contents, run_here, write_params

RECIPES = {
    "visual": recipe_of("han-visual", epochs=2).model_dump(),
    "sync": recipe_of("av-sync").model_dump(),
    "han": recipe_of("han-multimodal", epochs=2, start_from="visual").model_dump(),
}
HAN = STUDY | {"recipes": RECIPES, "runs": {"main": ["han"]}, "ablations": {"modalities": ["visual", "han"]}}


@pytest.fixture
def workspace(built, tmp_path):
    return Workspace(shutil.copytree(built.root, tmp_path / "copy"))


def test_flipping_every_test_label_changes_no_model(workspace):
    write_params(workspace.root, HAN)
    run_here(workspace, "train")
    before = contents(workspace.root, "models")
    assert b"best validation AUC" in before["models/main-han/seed-0-fold-0/model.json"]
    path = workspace.data("plain") / "clips.parquet"
    clips, splits = read_table(path), read_table(path.with_name("splits.parquet"))
    tested = clips["clip_id"].isin(splits["clip_id"][splits["split"] == "test"])
    assert tested.sum() == 6
    write_table(path, clips.assign(label=clips["label"].mask(tested, 1 - clips["label"])), schemas.CLIPS)
    remove(workspace.cache("train"))
    run_here(workspace, "train")
    assert contents(workspace.root, "models") == before


@pytest.mark.parametrize("order", [("train-main-best", "train-main-last"), ("train-main-last", "train-main-best")])
def test_best_and_last_share_one_training(workspace, order):
    best = recipe_of("sdda", updates=4, validations=2, validation_crops=8).model_dump()
    recipes = {"best": best, "last": best | {"choose_epoch": False}}
    write_params(workspace.root, STUDY | {"recipes": recipes, "runs": {"main": ["last"]}, "ablations": {}})
    run_here(workspace, "train")
    alone = contents(workspace.root, "models/main-last")
    remove(workspace.cache("train"))
    write_params(workspace.root, STUDY | {"recipes": recipes, "runs": {"main": ["best", "last"]}, "ablations": {}})
    log, train_epoch = workspace.root / "epochs.log", training._train_epoch

    def logged(*arguments):  # It runs in a forked worker.
        with log.open("a") as file:
            file.write(f"{arguments[-1]} ")
        return train_epoch(*arguments)

    with mock.patch.object(training, "_train_epoch", logged):
        for stage in order:
            run_here(workspace, stage)
    assert log.read_text() == "1 2 " and contents(workspace.root, "models/main-last") == alone


def test_emptied_cache_files_are_rebuilt(workspace):
    write_params(workspace.root, STUDY | {"runs": {"main": ["one"]}, "ablations": {}})
    run_here(workspace, "train", "score")
    before = contents(workspace.root, "models", "results/scores")
    files = [file for kind in ("train", "score", "crops") for file in workspace.cache(kind).rglob("[!.]*.*")]
    assert {"weights.safetensors", "rows.parquet", "records.bin"} <= {file.name for file in files}
    for file in files:
        file.write_bytes(b"")
    run_here(workspace, "train", "score")
    assert contents(workspace.root, "models", "results/scores") == before


def test_changed_pretrained_weights_are_trained_from_again(workspace):
    weights = workspace.root / "clip.safetensors"
    tensors = load_file(recipe_of("repdfd").clip_weights)
    recipes = {"clip": recipe_of("repdfd", clip_weights=str(weights)).model_dump()}
    write_params(workspace.root, STUDY | {"recipes": recipes, "runs": {"main": ["clip"]}, "ablations": {}})
    for value in (1, 2):
        save_file(tensors | {"visual.ln_pre.bias": tensors["visual.ln_pre.bias"] + value}, weights)
        run_here(workspace, "train")
        model = load_file(workspace.model("main-clip") / "seed-0-fold-0" / "weights.safetensors")
        assert (model["visual.ln_pre.bias"] == value).all()


def test_every_kind_of_condition_is_scored(workspace):
    conditions = {"families": ["blur", "crf"], "levels": [1, 5], "attacks": [2], "attack_crops": 2}
    write_params(workspace.root, HAN | {"conditions": conditions})
    run_here(workspace, "recompress", "train", "score", "report")
    scores = read_table(workspace.scores("main-han")).query("split == 'test'")
    sizes = {"clean": 36, "blur-1": 36, "blur-5": 36, "crf-1": 36, "crf-5": 36, "pgd-2": 12}
    assert scores.groupby("condition").size().to_dict() == sizes
    assert set(read_table(workspace.scores("main-sync"))["condition"]) == {"clean", "blur-3", "crf-3"}
    parts = {name: pd.DataFrame(map(dict, rows["parts"])) for name, rows in scores.groupby("condition")}
    for name in ("blur-5", "crf-5"):
        assert (parts[name] != parts["clean"]).any().to_dict() == {"visual": True, "audio": True, "motion": True}
    sharpness = [
        read_table(workspace.recompressed("plain", n) / "frames")["sharpness"].mean() for n in ("crf-1", "crf-5")
    ]
    assert sharpness[0] > sharpness[1]
    gains = pd.read_csv(workspace.table("robustness", ".csv"))
    assert gains["kind"].tolist() == ["used in augmentation", "held out", "attack"]


def test_a_dataset_without_sound_disables_only_the_audio_models(workspace):
    write_params(workspace.root, HAN)
    write_table(workspace.data("plain") / "audio" / "part-00000.parquet", [], schemas.AUDIO)
    run_here(workspace, "train", "score", "report")
    benchmark = workspace.table("benchmark", ".md").read_text()
    assert "Not run: main-sync, because its training or validation split has no real clip with audio" in benchmark
    assert "main-han: its audio branch is off" in benchmark
    assert pd.read_csv(workspace.table("benchmark", ".csv")).dropna(subset="seeds")["recipe"].tolist() == [
        "visual",
        "han",
    ]


@pytest.mark.slow
def test_the_manuals_plug_in_appears_in_every_table(workspace, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "detectors.md").read_text().partition("## Adding a detector")[2]
    files = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", manual, re.DOTALL))
    assert sum(len(text.splitlines()) for text in files.values()) < 40
    for name, text in files.items():
        (tmp_path / "package" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "package" / name).write_text(textwrap.dedent(text))
    site = tmp_path / "site"
    call(tmp_path, "pip", "install", "--no-build-isolation", "--no-deps", "--no-index", "--target", site, "./package")
    other = {"render": {"style": "opera", "identities": 1, "seconds": 1.5}, "forge": ["mouth-redraw"], "role": "test"}
    changes = {
        "recipes": {"one": MESONET, "two": {"detector": "tiny", "size": 32}},
        "datasets": STUDY["datasets"] | {"other": other},
    }
    write_params(workspace.root, STUDY | changes)
    assert "tiny" in call(workspace.root, "operabench", "detectors", PYTHONPATH=str(site)).stdout
    call(workspace.root, "operabench", "run", PYTHONPATH=str(site))
    for table in ("benchmark", "cross_dataset", "perturbation", "ablation", "robustness"):
        assert "two" in pd.read_csv(workspace.table(table, ".csv"))["recipe"].tolist()
