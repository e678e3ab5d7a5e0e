"""Workspaces that a released version stored must open whole.

`format-1.tar.xz` is a finished workspace of rendered footage, made by commit 0bb8b98 with the `params.yaml` inside it.
`format-1-scores.json` holds the scores that `operabench predict` gave its clips then. Never remake either.
"""

import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import operabench
from assets.study.workspace import Workspace
from operadata.common.tables import read_table
from tests.workspaces import call, git, run_here

pytestmark = pytest.mark.integration
HERE = Path(__file__).parent


@pytest.fixture
def root(tmp_path):
    with tarfile.open(HERE / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path)
    git(tmp_path, "init")
    return tmp_path


def test_every_table_reads_whole(root):
    files = [*root.glob("data/**/*.parquet"), *root.glob("results/*/*.parquet")]
    assert len(files) == 13
    for file in files:
        pd.testing.assert_frame_equal(read_table(file), pd.read_parquet(file))
    assert len(read_table(root / "data/plain/frames")) == 16


def test_its_models_give_the_same_scores(root):
    expected = json.loads((HERE / "format-1-scores.json").read_text())
    model = operabench.load(root / "models/main-meso")
    assert {path: model.predict(root / path).score for path in expected} == pytest.approx(expected, abs=1e-6)


def test_a_report_can_be_made_from_its_stored_scores(root):
    before = json.loads((root / "metrics.json").read_text())["main-meso"]["plain"]
    run_here(Workspace(root), "report")
    after = json.loads((root / "metrics.json").read_text())["main-meso"]["plain"]
    assert before.items() <= after.items()


def test_a_run_finishes_with_the_same_splits(root):
    splits, blocks = pd.read_parquet(root / "data/plain/splits.parquet"), (root / "blocks.csv").read_text()
    assert "Benchmark" in call(root, "operabench", "run").stdout
    pd.testing.assert_frame_equal(pd.read_parquet(root / "data/plain/splits.parquet")[splits.columns], splits)
    assert (root / "blocks.csv").read_text() == blocks
    assert "Everything is up to date" in call(root, "operabench", "status").stdout
