from types import SimpleNamespace

import pytest

from assets.splits import read_splits
from detectors.spool import open_crops
from tests.workspaces import TINY, new_workspace, run_here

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
    clips = read_splits(built, "main", ["plain"])
    with open_crops({"plain": built.data("plain")}, clips, "6 frames", built.cache("spool"), windows=True) as crops:
        yield SimpleNamespace(**{split: crops.of_clips(rows) for split, rows in clips.groupby("split")})
