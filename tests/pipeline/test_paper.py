import pandas as pd

from tests.pipeline.miniatures import LAYOUTS, add_miniatures, han_workspace
from tests.workspaces import run_here


def with_a_tiny_backbone(recipe):
    if recipe["detector"] in ("av-sync", "mesonet", "sdda"):
        return recipe
    return recipe | {
        "backbone": "test_vit" if "vit" in recipe.get("backbone", "") else "test_efficientnet",
        "pretrained": False,
    }


def test_hans_half_runs_on_miniatures(tmp_path, monkeypatch):
    conditions = {"families": ["jpeg", "crf"], "levels": [3], "attacks": [2], "attack_crops": 1}
    workspace = han_workspace(tmp_path, with_a_tiny_backbone, conditions)
    monkeypatch.chdir(workspace.root)
    add_miniatures(tmp_path)
    study = run_here(workspace).study
    benchmark, across, perturbed, ablation = (
        pd.read_csv(workspace.table(name, ".csv"))
        for name in ("benchmark", "cross_dataset", "perturbation", "ablation")
    )
    han = {name for name, recipe in study.recipes.items() if recipe.detector != "sdda"}
    assert set(benchmark.query("dataset == 'opera'").dropna(subset="frame_auc")["recipe"]) == han
    assert set(across["dataset"]) == {*LAYOUTS, "opera"}
    rows = across.query("dataset == 'wilddeepfake'").set_index("recipe")
    assert rows.loc["han", "unscored"] == 0 and rows.loc["han", "trained_on"] == "faceforensics > opera"
    assert rows.loc["av-sync", "crops"] == 0 < rows.loc["av-sync", "unscored"]
    assert set(perturbed["condition"]) == {"clean", "jpeg-3", "crf-3", "pgd-2"}
    assert set(ablation["ablation"]) == set(study.ablations) - {"sdda-parts"}
