"""The report of a small trained study: its files, its page, and imported scores."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from assets.study.params_file import edit_params
from assets.study.workspace import Workspace
from operabench.commands.import_scores import import_scores
from operabench.commands.summary import print_benchmark
from operadata import schemas
from operadata.common.errors import InputError
from operadata.common.tables import read_table, write_table
from reports.metrics.definitions import METRICS
from reports.names import TITLES
from tests.browsing import browser_page
from tests.reports.recomputing import by_seed
from tests.reports.test_latex import compile_tables
from tests.workspaces import contents, run_here, write_params

NASTY = "<img src=x onerror=alert(1)> & 50%.mp4"


@pytest.fixture
def workspace(studied, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(studied.root, tmp_path / "copy"))
    return Workspace(tmp_path / "copy")


def open_report(page, workspace):
    page.goto((workspace.root / "results/index.html").as_uri())
    return page.locator("dialog")


def listed_clips(dialog):
    dialog.locator("#clips tbody tr").first.wait_for()
    return dialog.locator("#clips tbody tr").all_inner_texts()


def test_the_numbers_agree_with_scikit_learn(studied, tmp_path):
    scores = pd.read_parquet(studied.root / "results/scores").query("split == 'test'")

    def own(row, condition="clean"):
        return scores[(scores["recipe"] == row.recipe) & (scores["condition"] == condition)]

    for row in pd.read_csv(studied.table("metrics", ".csv")).itertuples():
        expected = by_seed(own(row), row.level).mean()[list(METRICS)]
        np.testing.assert_allclose([getattr(row, name) for name in METRICS], expected, atol=1e-6)
    perturbed, headline = (
        pd.read_csv(studied.table("perturbation", ".csv")),
        (studied.root / "metrics.json").read_text(),
    )
    assert len(perturbed) == 8
    for row in perturbed.itertuples():
        frames, videos = (by_seed(own(row, row.condition), level).mean() for level in ("frame", "video"))
        expected = {"video_balanced_accuracy": videos.balanced_accuracy, "video_fpr": videos.fpr, "leak": 0}
        expected |= {"video_auc": videos.auc, "frame_auc": frames.auc, "f1": frames.f1}
        assert {key: getattr(row, key) for key in expected} == pytest.approx(expected, abs=1e-6)
        assert (row.groups, row.clips, row.rejects) == (3, 6, 0)
        if row.condition == "clean":
            assert json.loads(headline)[f"main-{row.recipe}"]["plain"] == pytest.approx(expected, abs=1e-6)
    assert len(list(studied.table("", "").glob("*"))) == 3 * len(TITLES)
    assert compile_tables(tmp_path, sorted(studied.table("", "").glob("*.tex"))) == []


def test_each_term_of_sddas_score_has_its_own_auc(studied):
    scores = pd.read_parquet(studied.scores("main-sdda")).query("split == 'test' and condition == 'clean'")
    (row,) = pd.read_csv(studied.table("sdda_diagnostics", ".csv")).to_dict("records")
    for name in ("distance", "prediction_error"):
        expected = roc_auc_score(scores["label"], [dict(parts)[name] for parts in scores["parts"]])
        assert row[f"{name}_auc_low"] < row[f"{name}_auc"] == pytest.approx(expected, abs=1e-6)


def test_the_page_opens_with_the_ranking_and_each_number_leads_to_its_source(workspace):
    path = workspace.data("plain") / "clips.parquet"
    clips = read_table(path)
    write_table(path, clips.assign(path=clips["path"].mask(clips["label"] == 0, NASTY)), schemas.CLIPS)
    run_here(workspace, "report")
    scored = read_table(workspace.scores("main-han")).query("condition == 'clean'")
    with browser_page() as page:
        dialog = open_report(page, workspace)
        close = dialog.get_by_role("button", name="Close")
        ranking = page.locator(".ranking").bounding_box()
        assert ranking["y"] + ranking["height"] < page.viewport_size["height"]
        assert page.locator(".ranking .interval").count() == 4
        assert page.evaluate("[...document.images].every(image => image.naturalWidth) && document.images.length > 3")
        assert not page.locator("#cross_dataset, #han_backbones").count()

        table = page.locator("#benchmark")
        table.get_by_role("button", name="Frame AUC", exact=True).click()
        aucs = [float(text) for text in table.locator("[data-metric='Frame AUC']").all_inner_texts()]
        assert len(aucs) == 4 and aucs == sorted(aucs, reverse=True)

        number = table.locator("[data-run=main-han][data-metric='Frame AUC']")
        number.click()
        assert len(listed_clips(dialog)) == 6
        said = dialog.text_content()
        assert all(text in said for text in (f"Frame AUC {number.inner_text()}", "Rendered footage", '"sync_from"'))
        links = [link.get_attribute("href") for link in dialog.get_by_role("link").all()]
        assert links[:2] == ["../models/main-han/README.md", "../results/scores/main-han.parquet"]
        assert all((workspace.root / "results" / link).exists() for link in links[:2])
        fake = clips.set_index("clip_id").loc[scored.query("split == 'test' and label == 1")["clip_id"].iloc[0]]
        dialog.locator("input").fill(fake["sha256"])
        (row,) = listed_clips(dialog)
        source = clips.set_index("clip_id").loc[fake["source"], "sha256"]
        assert NASTY in row and source in row and not dialog.locator("img").count()
        assert f"{scored.query('clip_id == @fake.name')['score'].mean():.4g}" in row
        close.click()

        table.get_by_label("Show more").check()
        table.locator("[data-run=main-han][data-metric='Validation AUC']").click()
        validated = clips.set_index("clip_id").loc[scored.query("split == 'val'")["clip_id"].unique(), "sha256"]
        rows = listed_clips(dialog)
        assert len(rows) == len(validated) and all(sha256 in "".join(rows) for sha256 in validated)
        close.click()

        page.locator("#costs summary").click()
        page.locator("#costs [data-run=main-sdda]").first.click()
        assert (
            "Latency (ms)" in dialog.locator("#models").inner_text() and dialog.locator("#models tbody tr").count() == 1
        )
        close.click()

        page.locator("#perturbation input[type=search]").fill("plain sdda")
        assert set(page.locator("#perturbation tbody th:visible").all_inner_texts()) == {"sdda"}

        light = page.evaluate("getComputedStyle(document.body).backgroundColor")
        page.emulate_media(color_scheme="dark")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light

        page.set_viewport_size({"width": 390, "height": 700})
        page.evaluate("document.querySelectorAll('main details').forEach(details => details.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        page.locator("nav").get_by_role("link", name="Main tables").click()
        name = table.locator("tbody th").first
        left = name.bounding_box()["x"]
        assert table.locator(".scroll").evaluate("box => { box.scrollLeft = 9999; return box.scrollLeft }") > 0
        assert name.bounding_box()["x"] == left
        page.locator(".ranking [data-run]").first.click()
        dialog.evaluate("box => box.scrollTo(9999, 9999)")
        box = close.bounding_box()
        assert 0 <= box["y"] < 100 and 0 <= box["x"] <= 390 - box["width"]
        assert not page.outside and not page.faults


def test_a_page_has_faces_and_the_papers_tables_only_if_the_study_asks(workspace, studied_params):
    page = workspace.root / "results/index.html"
    assert all(text in page.read_text() for text in ("data:image/png", 'id="claims"', 'id="sdda_auc"'))
    datasets = {"plain": studied_params["datasets"]["plain"] | {"show_faces": False}}
    write_params(workspace.root, studied_params | {"datasets": datasets, "papers": {}, "note": "A <b>short</b> study"})
    before = contents(workspace.root, "results/tables")
    run_here(workspace, "report")
    assert not any(text in page.read_text() for text in ("data:image/png", 'id="claims"', 'id="sdda_', 'id="han_'))
    assert all(text in page.read_text() for text in ("figures/benchmark_roc.png", "A &lt;b&gt;short&lt;/b&gt; study"))
    assert workspace.table("benchmark", ".csv").read_bytes() == before["results/tables/benchmark.csv"]


def test_imported_scores_join_the_tables_until_they_are_removed(workspace, capsys):
    ours = read_table(workspace.scores("main-visual")).query("condition == 'clean'")
    dropped = ours.query("split == 'test'")["clip_id"].iloc[0]
    ours[["clip_id", "frame_index", "score"]].to_csv("whole.csv", index=False)
    videos = ours[ours["clip_id"] != dropped].query("split == 'test'").groupby("clip_id")[["score", "label"]].mean()
    videos["score"].rename("Score").rename_axis("Clip ID").to_csv(
        "excel.csv", sep=";", decimal=",", encoding="utf-8-sig"
    )
    import_scores("F3Net_v1.2", workspace.root / "whole.csv", None, None, {})
    import_scores("3D-CNN", workspace.root / "excel.csv", None, None, {"supervision": "true fakes"})
    assert f"1 test clips have no score, and are counted under `unscored`:\n  {dropped}" in capsys.readouterr().out
    print_benchmark(run_here(workspace, "import", "report"))
    rows = pd.read_csv(workspace.table("benchmark", ".csv")).set_index("recipe")
    same = ["frame_auc", "video_auc", "frame_auc_low", "f1", "video_fpr", "crops"]
    assert rows.loc["F3Net_v1.2", same].tolist() == rows.loc["visual", same].tolist()
    assert rows.loc["3D-CNN", "video_auc"] == pytest.approx(roc_auc_score(videos["label"], videos["score"]), abs=1e-6)
    assert rows.loc["3D-CNN", ["clips", "unscored", "leak"]].tolist() == [5, 1, "not checked"]
    said = capsys.readouterr().out
    assert all(text in said for text in ("false-positive", "3D-CNN", "Leaks are not checked", "no score for 1 of 6"))

    edit_params(workspace.root / "params.yaml", lambda params: params.pop("imports"))
    run_here(workspace, "report")
    assert set(pd.read_parquet(workspace.root / "results/scores")["recipe"]) == {"visual", "sync", "han", "sdda"}


def test_a_refused_file_leaves_nothing_behind(workspace):
    (workspace.root / "bad.csv").write_text("clip_id,score\nnobody.mp4,1")
    with pytest.raises(InputError, match=r"1 clips are not in plain: nobody\.mp4"):
        import_scores("bad", workspace.root / "bad.csv", None, None, {})
    assert not workspace.imported("bad").exists() and "imports" not in (workspace.root / "params.yaml").read_text()
