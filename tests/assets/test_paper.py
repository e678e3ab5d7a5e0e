"""The paper study, run end to end on tiny rendered copies of its datasets."""

import pandas as pd
import pytest

from detectors.recipe import recipe_types
from operabench.commands.run import run
from tests.miniatures import LAYOUTS, add_miniatures, han_workspace, sdda_workspace
from tests.workspaces import new_workspace, run_here, template

pytestmark = pytest.mark.integration


def with_a_tiny_backbone(recipe):
    if "backbone" not in recipe_types()[recipe["detector"]].model_fields:
        return recipe
    return recipe | {
        "backbone": "test_vit" if "vit" in recipe.get("backbone", "") else "test_efficientnet",
        "pretrained": False,
    }


@pytest.mark.slow
def test_hans_experiments_run_on_tiny_datasets(tmp_path, monkeypatch):
    conditions = {"families": ["jpeg", "crf"], "levels": [3], "attacks": [2], "attack_crops": 1}
    workspace = han_workspace(tmp_path, with_a_tiny_backbone, conditions)
    monkeypatch.chdir(workspace.root)
    add_miniatures(tmp_path)
    study = run_here(workspace).study
    benchmark, across, perturbed, ablation = (
        pd.read_csv(workspace.table(name, ".csv"))
        for name in ("benchmark", "cross_dataset", "perturbation", "ablation")
    )
    han = set(study.recipes)
    assert set(benchmark.query("dataset == 'opera'").dropna(subset="frame_auc")["recipe"]) == han
    assert set(across["dataset"]) == {*LAYOUTS, "opera"}
    rows = across.query("dataset == 'wilddeepfake'").set_index("recipe")
    assert rows.loc["han", "unscored"] == 0 and rows.loc["han", "trained_on"] == "faceforensics > opera"
    assert rows.loc["av-sync", "crops"] == 0 < rows.loc["av-sync", "unscored"]
    assert set(perturbed["condition"]) == {"clean", "jpeg-3", "crf-3", "pgd-2"}
    assert set(ablation["ablation"]) == set(study.ablations)
    for name in (
        "backbones",
        "repeats",
        "cross_dataset",
        "fine_tuning",
        "baselines",
        "perturbations",
        "training",
        "modalities",
    ):
        rows = pd.read_csv(workspace.table(f"han_{name}", ".csv"))
        assert len(rows) and not any(column.startswith("published") for column in rows)


@pytest.mark.slow
@pytest.mark.parametrize("recipes", [["sdda", "repdfd"], None])
def test_sddas_experiments_run_on_tiny_datasets(tmp_path, monkeypatch, recipes):
    workspace = sdda_workspace(tmp_path, monkeypatch, recipes)
    run_here(workspace)
    aucs, transfer = (pd.read_csv(workspace.table(name, ".csv"), index_col=0) for name in ("sdda_auc", "sdda_transfer"))
    datasets = ["faceforensics", "celeb-df", "ffhq", "wilddeepfake", "forgerynet"]
    assert set(aucs.index) == {*(["RepDFD"] if recipes else template("paper")["papers"]["sdda"]["baselines"]), "SDDA"}
    assert aucs.drop("RepDFD")[datasets].notna().all(axis=None) and aucs.loc["RepDFD", "supervision"] == "not run"
    assert "because its CLIP weights, absent.safetensors, are not on" in workspace.table("sdda_auc", ".md").read_text()
    pairs = ["ffhq to wilddeepfake", "forgerynet to celeb-df", "forgerynet to faceforensics"]
    assert transfer.loc["SDDA", pairs].notna().all()
    scores = pd.read_parquet(workspace.scores("sdda-ffhq-sdda"))
    assert (scores.groupby(["dataset", "split", "condition"])["label"].mean() == 0.5).all()
    assert scores.query("dataset == 'ffhq' and label == 1")["clip_id"].str.startswith("faceforensics:").all()
    assert "Shortcut in ffhq: metadata reaches AUC 1.00" in workspace.table("sdda_auc", ".md").read_text()


def test_a_dry_run_counts_the_papers_trainings(tmp_path, monkeypatch, capsys):
    params = template("paper")
    params["recipes"]["repdfd"]["clip_weights"] = params["recipes"]["repdfd-supervised"]["clip_weights"] = (
        "absent.safetensors"
    )
    for recipe in params["recipes"].values():  # Otherwise the dry run would download gigabytes of weights.
        if "pretrained" in recipe_types()[recipe["detector"]].model_fields:
            recipe["pretrained"] = False
    monkeypatch.chdir(new_workspace(tmp_path, params).root)
    run([], dry_run=True)
    said = capsys.readouterr().out
    # Han's half: 12 pretrained runs and 8 of four folds, for three seeds. SDDA's: 32 recipes, five datasets, six seeds.
    assert f"the study has {(12 + 8 * 4) * 3 + 32 * 5 * 6} trainings" in said
    assert "Missing: CLIP ViT-L-14-quickgelu (absent.safetensors)" in said and "Missing: sadtalker" in said
    assert "Datasets not added yet: faceforensics, celeb-df" in said
