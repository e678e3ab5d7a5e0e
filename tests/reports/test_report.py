"""The report of a small study: its cells, its page, and scores from elsewhere."""

import shutil

import numpy as np
import pandas as pd
import pytest

from assets.study.workspace import Workspace
from operabench.commands.import_scores import import_scores
from operadata import schemas
from operadata.common.errors import InputError
from operadata.common.tables import read_table, write_table
from reports.metrics.definitions import METRICS
from reports.names import TITLES
from tests.browsing import browser_page
from tests.reports.recomputing import by_seed
from tests.workspaces import contents, run_here, write_params

NASTY = "<img src=x onerror=alert(1)> & 50%.mp4"


@pytest.fixture
def workspace(studied, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(studied.root, tmp_path / "copy"))
    return Workspace(tmp_path / "copy")


def test_cells_are_what_scikit_learn_makes_of_the_scores(studied):
    scores = pd.read_parquet(studied.root / "results/scores").query("split == 'test'")

    def own(row, condition="clean"):
        return scores[(scores["recipe"] == row.recipe) & (scores["condition"] == condition)]

    for row in pd.read_csv(studied.table("metrics", ".csv")).itertuples():
        expected = by_seed(own(row), row.level).mean()[list(METRICS)]
        np.testing.assert_allclose([getattr(row, name) for name in METRICS], expected, atol=1e-6)
    perturbed = pd.read_csv(studied.table("perturbation", ".csv"))
    assert len(perturbed) == 8
    for row in perturbed.itertuples():
        frames, videos = (by_seed(own(row, row.condition), level).mean() for level in ("frame", "video"))
        assert (row.frame_auc, row.video_auc, row.f1) == pytest.approx((frames.auc, videos.auc, frames.f1), abs=1e-6)
        assert (row.groups, row.clips, row.rejects) == (3, 6, 0)
    assert len(list(studied.table("", "").glob("*"))) == 3 * len(TITLES)


def test_a_cell_leads_to_its_clips(workspace):
    path = workspace.data("plain") / "clips.parquet"
    clips = read_table(path)
    write_table(path, clips.assign(path=clips["path"].mask(clips["label"] == 0, NASTY)), schemas.CLIPS)
    run_here(workspace, "report")
    with browser_page() as page:
        page.goto((workspace.root / "results/index.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert page.evaluate("[...document.images].every(image => image.naturalWidth) && document.images.length > 3")
        table = page.locator("#benchmark")
        table.get_by_role("button", name="frame AUC", exact=True).click()
        aucs = [float(text) for text in table.locator("tbody td:nth-child(2) button").all_inner_texts()]
        assert len(aucs) == 4 and aucs == sorted(aucs, reverse=True)

        table.locator("[data-run=main-han]").first.click()
        dialog = page.locator("dialog")
        dialog.locator("tbody tr").first.wait_for()
        said = dialog.text_content()
        assert all(text in said for text in ("results/scores/main-han.parquet", "code that trains", '"sync_from"'))
        scored = read_table(workspace.scores("main-han")).query(
            "split == 'test' and condition == 'clean' and label == 1"
        )
        fake = clips.set_index("clip_id").loc[scored["clip_id"].iloc[0]]
        dialog.locator("input").fill(fake["sha256"])
        (row,) = dialog.locator("tbody tr").all_inner_texts()
        source = clips.set_index("clip_id").loc[fake["source"], "sha256"]
        assert NASTY in row and source in row and not dialog.locator("img").count()
        assert f"{scored.query('clip_id == @fake.name')['score'].mean():#.4g}" in row

        light = page.evaluate("getComputedStyle(document.body).backgroundColor")
        page.emulate_media(color_scheme="dark")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
        assert not page.outside and not page.faults


def test_faces_appear_only_where_allowed(workspace, studied_params):
    assert "data:image/png" in (workspace.root / "results/index.html").read_text()
    write_params(
        workspace.root,
        studied_params | {"datasets": {"plain": studied_params["datasets"]["plain"] | {"show_faces": False}}},
    )
    before = contents(workspace.root, "results/tables", "results/figures")
    run_here(workspace, "report")
    assert "data:image/png" not in (workspace.root / "results/index.html").read_text()
    assert contents(workspace.root, "results/tables", "results/figures") == before


def test_imported_scores_join_the_tables(workspace, capsys):
    ours = read_table(workspace.scores("main-visual")).query("condition == 'clean'")
    dropped = ours.query("split == 'test'")["clip_id"].iloc[0]
    ours[["clip_id", "frame_index", "score"]].to_csv("whole.csv", index=False)
    videos = ours[ours["clip_id"] != dropped].groupby("clip_id")["score"].mean().rename("Score").rename_axis("Clip ID")
    videos.to_csv("excel.csv", sep=";", decimal=",", encoding="utf-8-sig")
    import_scores("theirs", workspace.root / "whole.csv", None, None, {})
    import_scores("partial", workspace.root / "excel.csv", None, None, {"supervision": "true fakes"})
    assert f"1 test clips have no score, and are counted under `unscored`:\n  {dropped}" in capsys.readouterr().out
    run_here(workspace, "import", "report")
    rows = pd.read_csv(workspace.table("benchmark", ".csv")).set_index("recipe")
    same = ["frame_auc", "video_auc", "frame_auc_low", "f1", "crops"]
    assert rows.loc["theirs", same].tolist() == rows.loc["visual", same].tolist()
    assert np.isnan(rows.loc["partial", "frame_auc"]) and 0 <= rows.loc["partial", "video_auc"] <= 1
    assert rows.loc["partial", ["clips", "unscored"]].tolist() == [5, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("clip_id,score\nnobody.mp4,1", "1 clips are not in plain: nobody.mp4"),
        ("clip_id,score\n{0},high", "line 2: `score` is 'high'"),
        ("clip_id,score\n{0},1\n{0},0", "scores a clip twice"),
        ("clip,value\n{0},1", "no header with the columns"),
    ],
)
def test_a_bad_score_file_is_refused(workspace, text, message):
    (workspace.root / "bad.csv").write_text(
        text.format(read_table(workspace.data("plain") / "clips.parquet")["clip_id"][0])
    )
    with pytest.raises(InputError, match=message):
        import_scores("bad", workspace.root / "bad.csv", None, None, {})
    assert not workspace.imported("bad").exists()
