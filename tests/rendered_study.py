"""Fixtures: a small rendered dataset, and a study trained on it. They import torch only when used."""

import shutil
from types import SimpleNamespace

import pytest

from assets.stages.shared.splits import read_splits
from assets.study.workspace import Workspace
from tests.workspaces import TINY, new_workspace, run_here, write_params

FRAMES = {"count": 6}
STUDY = TINY | {
    "datasets": {"plain": {"render": {"style": "plain", "identities": 12, "seconds": 2.9}, "forge": ["mouth-redraw"]}},
    "protocols": {"main": {"split": {"folds": 4, "rotate": False}, "frames": FRAMES}},
}


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Twelve rendered people, each with a real clip and a fake: six train, three validate and three are tested."""
    workspace = new_workspace(tmp_path_factory.mktemp("built"), STUDY)
    run_here(workspace, "render", "forge", "extract", "group", "split", "audit")
    return workspace


@pytest.fixture(scope="session")
def data(built):
    from detectors.data.crop_store import open_crops

    clips = read_splits(built, "main", ["plain"])
    with open_crops({"plain": built.data("plain")}, clips, "6 frames", built.cache("crops"), windows=True) as crops:
        yield SimpleNamespace(**{split: crops.of_clips(rows) for split, rows in clips.groupby("split")})


@pytest.fixture(scope="session")
def studied_params():
    from tests.detectors.training import recipe_of

    recipes = {
        # It trains until it separates the classes. Scores that barely differ change order with any rounding.
        "visual": recipe_of("han-visual", size=64, lr=0.003, epoch_size=1280),
        "sync": recipe_of("av-sync"),
        "han": recipe_of("han-multimodal", size=64, start_from="visual"),
        "sdda": recipe_of("sdda"),
    }
    dumped = {name: recipe.model_dump() for name, recipe in recipes.items()}
    return STUDY | {
        "recipes": dumped,
        "runs": {"main": ["han", "sdda"]},
        "ablations": {"modalities": ["visual", "han"]},
        "papers": {
            "han": {"tuned": "han", "tuned_backbones": {"EfficientNet": "han"}, "modalities": {"Visual": "visual"}},
            "sdda": {"full": "sdda"},
        },
    }


@pytest.fixture(scope="session")
def studied(built, studied_params, tmp_path_factory):
    """A copy of `built` with four trained models, their scores and the report."""
    workspace = Workspace(shutil.copytree(built.root, tmp_path_factory.mktemp("studied") / "study"))
    write_params(workspace.root, studied_params)
    run_here(workspace, "train", "score", "report")
    return workspace
