"""The guide to your own models, followed on a finished study, and the cases that it only describes."""

import json
import re
import shutil

import pandas as pd
import pytest
import torch
import yaml

from assets.study.params_file import edit_params, read_params
from assets.versioning.fingerprints import detector_version
from detectors.base import build
from detectors.deploy.saving import load_model, save_model
from detectors.engine.onnx_runtime import to_onnx
from detectors.recipe import recipe_types
from detectors.recipes.parsing import parse_recipe
from operabench.commands.init import _study_of
from operadata.common.errors import InputError
from tests.guides import blocks, compute, follow
from tests.workspaces import call, git

CPU = torch.device("cpu")
MY_MODEL = re.search(r"# my_model.py\n.*?\n\n\n.*?1\)\)\n", blocks("own-models", "python"), re.DOTALL)[0]


@pytest.mark.integration
def test_the_guide(moved, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_DATASETS_CACHE", str(tmp_path / "cache"))
    git(moved, "config", "user.name", "test")
    git(moved, "config", "user.email", "test@example.org")
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.AvgPool2d(8), torch.nn.Flatten(), torch.nn.Linear(48, 2))
    (moved / "weights").mkdir()
    (moved / "weights/detector.onnx").write_bytes(to_onnx(network, {"x": torch.rand(1, 3, 32, 32)}))
    (moved / "my_model.py").write_text(MY_MODEL)
    added = yaml.safe_load(blocks("own-models", "yaml"))

    def add_recipes(params):
        params["recipes"].update(added["recipes"] | {"absent": {"detector": "not-installed", "width": 3}})
        params["runs"]["main"] += [*added["runs"]["main"], "absent"]

    edit_params(moved / "params.yaml", add_recipes)
    full_report = (moved / "results/index.html").read_bytes()
    said = follow("own-models", moved, FOLDER=tmp_path / "short")
    assert list(read_params(tmp_path / "short/params.yaml")["recipes"]) == ["mesonet", "sbi"]
    assert re.search(r"^rho +0.05 +The neighbourhood radius", said, re.MULTILINE)

    assert "partial. Not yet scored, or stale: main-absent, main-mine." in said
    assert (moved / "results/index.html").read_bytes() == full_report
    table = pd.read_csv(moved / "results/partial/results/tables/benchmark.csv").set_index("recipe")
    assert {"one", "two", "theirs"} == set(table.index[table["supervision"] != "shortcut probe"])
    assert table.loc["theirs", "trained_on"] == "FaceForensics++" and 0 <= table.loc["theirs", "video_auc"] <= 1
    assert "Leaks are not checked for theirs" in (moved / "results/partial/results/index.html").read_text()
    assert set(pd.read_parquet(moved / "results/scores/main-theirs.parquet")["condition"]) == {"clean", "jpeg-3"}
    assert json.loads((moved / "models/main-mine/seed-0-fold-0/model.json").read_text())["recipe"]["lr"] == 0.001

    printed = compute("own-models", moved)
    assert "[8, 3, 224, 224]" in printed and "['train', 'validation', 'test'] (256, 256) ['real', 'fake']" in printed
    assert sum(map(int, re.findall(r"│ +[01] │ +(\d+) │", printed))) == len(
        pd.read_parquet(moved / "data/clips/frames")
    )

    with (moved / "weights/detector.onnx").open("ab") as file:
        file.write(b"\0")
    (moved / "my_model.py").unlink()
    status = call(moved, "operabench", "status").stdout
    assert "train-main-theirs: weights-theirs in code.yaml changed" in status and "\nreport: " in status
    assert "recipes.absent: the detector 'not-installed' is not installed" in status
    assert "recipes.mine: the file of the detector" in status and "train-main-mine:" not in status
    shutil.rmtree(moved / "weights")
    refusal = call(moved, "operabench", "run", check=False).stderr
    assert "recipes.absent" in refusal and "detector.onnx does not exist" in refusal


def test_every_detector_makes_a_short_study():
    assert all(len(_study_of([name]).splitlines()) <= 22 for name in recipe_types())
    with pytest.raises(InputError, match="'mesnet' is not a detector"):
        _study_of(["mesnet"])


def test_a_file_counts_by_its_code_and_by_that_of_the_files_that_it_imports(tmp_path):
    recipe, versions = parse_recipe({"detector": "net.py:Net"}, tmp_path), []
    for file, text in [
        ("net.py", "import torch\nfrom layers import WIDTH"),
        ("layers.py", "WIDTH = 1"),
        ("layers.py", "WIDTH = 1  # A comment."),
        ("unused.py", "WIDTH = 1"),
        ("layers.py", "WIDTH = 2"),
    ]:
        (tmp_path / file).write_text(text)
        versions.append(detector_version(recipe))
    assert [versions.index(version) for version in versions] == [0, 1, 1, 1, 4]


def test_a_saved_model_takes_its_code_from_the_workspace_and_never_from_its_own_folder(tmp_path, monkeypatch):
    root = tmp_path / "study"
    (root / ".dvc").mkdir(parents=True)
    (root / "params.yaml").touch()
    (root / "net.py").write_text(
        "import torch\nfrom detectors.classifier import Classifier\n"
        "class Net(Classifier):\n"
        "    def __init__(self, recipe):\n"
        "        super().__init__(recipe)\n"
        "        self.head = torch.nn.Linear(recipe.arguments['width'], 1)\n"
    )
    save_model(
        root / "model", build(parse_recipe({"detector": "net.py:Net", "arguments": {"width": 3}}, root), CPU), {}
    )
    monkeypatch.chdir(shutil.copytree(root / "model", tmp_path / "download"))
    assert load_model(root / "model", CPU).head.in_features == 3
    shutil.copy(root / "net.py", tmp_path / "download")
    with pytest.raises(InputError, match="from inside the workspace"):
        load_model(tmp_path / "download", CPU)


def test_mistakes_in_a_file_get_a_message(tmp_path):
    (tmp_path / "my_model.py").write_text(MY_MODEL)
    (tmp_path / "broken.py").write_text("\nimport not_a_package")
    for detector, message in [
        ("broken.py:Net", "broken.py, line 2: ModuleNotFoundError"),
        ("my_model.py:Other", "no `nn.Module` class named Other"),
        ("my_model.py:Net", "cannot be built from its `arguments`"),
    ]:
        with pytest.raises(InputError, match=message):
            build(parse_recipe({"detector": detector}, tmp_path), CPU)
    with pytest.raises(ValueError, match="inside the workspace"):
        parse_recipe({"detector": "../my_model.py:Net"}, tmp_path)
