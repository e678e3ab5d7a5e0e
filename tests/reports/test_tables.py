"""The tables and figures, on simulated scores."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from assets.stages.report_inputs import as_published
from assets.study.params_file import check_study
from detectors.recipe import recipe_types
from operabench.commands.init import TEMPLATES
from reports.figures import PLOTS, write_figures
from reports.formats.grid import grids
from reports.formats.latex import as_latex
from reports.formats.text import as_csv, as_markdown
from reports.page.overview import rankings
from reports.paper_rows import Papers
from reports.tables import make_tables
from reports.tables.base import Table
from reports.tables.claims import claims
from reports.tables.general import ablation, benchmark, cross_dataset, perturbation
from reports.tables.ranking import ranking
from reports.tables.sdda import sdda_auc
from tests.reports.simulating import SHORTCUT, results_of, simulated
from tests.workspaces import template

PAPER = check_study(template("paper"), TEMPLATES)
SDDA = Papers(sdda={"full": "sdda", "baselines": {"AE-CNN": "ae-cnn"}})
CLAIM = "It beats every baseline in AUC"


def scores_of(gap, people=12, **options):
    return simulated(np.random.default_rng(0), gap, people, folds=1, **options)


def one_class(sdda, rival, people=12, seeds=3, leaks=False, **more):
    gaps = {"sdda": sdda, "ae-cnn": rival}
    runs = {name: scores_of(gap, people, seeds=seeds).assign(leaks=leaks) for name, gap in gaps.items()}
    return results_of(runs, papers=SDDA, **more)


def cells(table):
    """Returns the text of the first grid's cells, by row name and column."""
    grid = grids(table)[0]
    keys = [column.key for column in grid.columns]
    return {row[0].text: dict(zip(keys, (cell.text for cell in row), strict=True)) for row in grid.rows}


@pytest.fixture(scope="module")
def flawed():
    """Both papers' recipes, on data with a leak and a shortcut."""
    gaps = {"han-plain": 0.5, "han-neither": 0.5, "han-robust": 2.0, "han-visual": 2.0, "han": 3.0, "sdda": 1.0}
    conditions = ("clean", "jpeg-3", "blur-3")
    runs = {name: scores_of(gap, seeds=2, conditions=conditions).assign(leaks=True) for name, gap in gaps.items()}
    ablations = {"training": ["han-neither", "han-robust"]}
    results = results_of(runs, "pretrain", probes=SHORTCUT, ablations=ablations, papers=PAPER.papers)
    return results, make_tables(results)


def test_the_last_epoch_stands_beside_the_chosen_one():
    recipes = {
        "sdda": ("sdda", {}, 2.0),
        "other-rate": ("sdda", {"choose_epoch": False, "lr": 0.5}, 3.0),
        "twin": ("sdda", {"choose_epoch": False}, 0.0),
        "ae-cnn": ("ae-cnn", {}, 1.0),
        "patchcore": ("patchcore", {"epochs": 0}, 0.5),
    }
    papers = Papers(sdda={"full": "sdda", "baselines": {"AE-CNN": "ae-cnn", "PatchCore": "patchcore"}})
    about = {name: {"settings": recipe_types()[kind](detector=kind, **own)} for name, (kind, own, _) in recipes.items()}
    runs = {name: scores_of(gap) for name, (_, _, gap) in recipes.items()}
    results = results_of(runs, about=about, papers=papers)
    shown = {name: (row["d"], row["d, last epoch"]) for name, row in cells(sdda_auc(results)).items()}
    auc = {run: f"{row['frame_auc']:.3f}" for (run, _), row in results.clean_rows.items()}
    expected = {"AE-CNN": (auc["p-ae-cnn"], ""), "PatchCore": (auc["p-patchcore"],) * 2}
    assert shown == expected | {"SDDA": (auc["p-sdda"], auc["p-twin"])}
    del runs["twin"]
    assert "d, last epoch" not in sdda_auc(results_of(runs, about=about, papers=papers)).rows


@pytest.mark.parametrize(
    ("study", "verdict", "evidence"),
    [
        ({"sdda": 2.0, "rival": 0.5}, "supported", "sdda against ae-cnn: +"),
        ({"sdda": 0.5, "rival": 2.0}, "contradicted", "sdda against ae-cnn: -"),
        ({"sdda": 1.0, "rival": 1.0}, "inconclusive", "p 1.000"),
        ({"sdda": 9.0, "rival": 0.0, "people": 4}, "inconclusive", "p 0.125"),
        ({"sdda": 2.0, "rival": 0.5, "seeds": 1}, "inconclusive", "only one seed"),
        ({"sdda": 2.0, "rival": 0.5, "leaks": True}, "inconclusive", "leak 100%"),
        ({"sdda": 2.0, "rival": 0.5, "probes": SHORTCUT}, "inconclusive", "shortcut: metadata AUC 0.99 on a"),
        ({"sdda": 2.0, "rival": 0.5, "rendered": True}, "not tested", "rendered"),
    ],
)
def test_a_claims_verdict_follows_the_rule(study, verdict, evidence):
    rows = claims(one_class(**study)).rows.set_index("claim")
    assert rows.loc[CLAIM, "verdict"] == verdict and evidence in rows.loc[CLAIM, "evidence"]
    assert rows.loc["Every descriptor helps", "verdict"] == "not tested"
    assert set(rows["paper"]) == {"SDDA"}


def test_a_published_figure_needs_its_dataset_and_protocol():
    assert "published_d" not in sdda_auc(one_class(1, 1)).rows
    rows = sdda_auc(one_class(1, 1, as_published={("sdda", "p", "d"): "celeb-df"})).rows.set_index("detector")
    assert rows["published_d"].dropna().to_dict() == {"SDDA": 0.8156}
    whole = {"faceforensics": 1000, "celeb-df": 890, "wilddeepfake": 30, "opera": 8}
    assert set(dict(as_published(PAPER, whole))) == {
        ("han", "han", "faceforensics"),
        ("han", "han", "celeb-df"),
        ("sdda", "sdda-ff", "faceforensics"),
        ("sdda", "sdda-celeb", "celeb-df"),
    }
    assert not dict(as_published(PAPER, {"faceforensics": 100, "celeb-df": 10}))


def test_the_ranking_says_who_is_tied_with_the_best():
    rng = np.random.default_rng(1)
    gaps = {"weak": 0.2, "strong": 2.0, "close": 1.9}
    results = results_of({name: simulated(rng, gap, 30, 1) for name, gap in gaps.items()})
    table = ranking(results)
    assert table.rows["standing"].tolist()[:3] == ["best", "tied", "behind"]
    assert table.rows["recipe"].tolist()[2:] == ["weak", "probe: metadata"]
    (card,) = rankings(results, table)
    assert card.summary.endswith("it is not significantly ahead of close.")
    assert card.passed == ["no leak", "no shortcut found"]
    weak = results_of({"weak": scores_of(0.1)})
    assert "not clearly better than a probe that sees no face (0.55)" in rankings(weak, ranking(weak))[0].summary


def test_calling_everything_fake_shows_in_the_leading_columns():
    table = benchmark(results_of({"eager": scores_of(1.0).assign(threshold=-99.0), "good": scores_of(1.5)}))
    assert [column.key for column in grids(table)[0].columns][1:3] == ["video_balanced_accuracy", "video_fpr"]
    row = table.rows.iloc[0]
    assert (row["video_balanced_accuracy"], row["video_fpr"]) == (0.5, 1)
    assert row["f1"] == row["always_fake_f1"] == pytest.approx(0.8)
    assert [row[1].best for row in grids(table)[0].rows] == [False, True, False]


def test_a_constant_score_is_no_result():
    results = results_of({"stuck": scores_of(1.0).assign(score=0.3), "good": scores_of(1.0)})
    assert benchmark(results).rows.loc[0, ["video_auc", "frame_auc", "f1"]].isna().all()
    assert cells(benchmark(results))["stuck"]["video_auc"] == "constant scores"
    assert ranking(results).rows.dropna(subset="rank")["recipe"].tolist() == ["good"]


def test_a_warning_about_one_run_stays_on_its_row():
    results = results_of({"sdda": scores_of(1.0), "ae-cnn": scores_of(1.0).assign(score=0.3)}, papers=SDDA)
    rows = cells(sdda_auc(results))
    assert (rows["AE-CNN"]["warnings"], rows["SDDA"]["warnings"]) == ("d: constant scores", "")


def test_latex_describes_each_run_and_no_probe():
    runs = dict.fromkeys(("one", "two"), scores_of(1.0, conditions=("clean", "jpeg-3")))
    results = results_of(runs, about={"two": {"supervision": "reals only"}})
    for table in (benchmark(results), perturbation(results)):
        assert "Supervision: true fakes (one); reals only (two). " in as_latex("t", "T", table, grids(table))


def test_a_leak_that_was_not_checked_says_so():
    table = benchmark(results_of({"one": scores_of(1.0).assign(leaks=None)}))
    row = next(csv.DictReader(io.StringIO(as_csv(table))))
    assert (row["leak"], row["warnings"]) == ("not checked", "leak not checked")
    assert "leak not checked" in as_latex("t", "T", table, grids(table))


@pytest.mark.integration
def test_warnings_are_in_every_table_and_format(flawed):
    filled = {name: table for name, table in flawed[1].items() if len(table.rows) and name != "datasets"}
    assert len(filled) >= 18
    for name, table in filled.items():
        laid_out = grids(table)
        latex = as_latex(name, name, table, laid_out).replace(r"\%", "%")
        for text in (as_csv(table), as_markdown(name, table, laid_out), latex):
            assert "leak 100%" in text and "metadata AUC 0.99 on a" in text, name


@pytest.mark.integration
def test_hans_tables_and_figures(flawed, tmp_path):
    results, tables = flawed
    assert tables["han_training"].rows["row"].tolist() == ["aug=none, adv=none", "aug=df, adv=pgd"]
    assert tables["han_training"].rows["always_fake_f1"].tolist() == pytest.approx([0.8, 0.8])
    perturbed, gain = tables["han_perturbations"].rows, tables["robustness"].rows.iloc[0]
    assert gain["conditions"] == "jpeg, blur"
    assert gain["f1_change"] == pytest.approx((perturbed["f1"] - perturbed["plain_f1"]).mean())
    assert 0 < gain["f1_change_low"] < gain["f1_change"]
    plain, robust = grids(tables["han_perturbations"])[0].rows[0][1:3]
    assert (plain.source.run, robust.source.run) == ("p-han-neither", "p-han-robust")
    drawn = write_figures(results, tables, tmp_path)
    assert set(PLOTS) - set(drawn) == {"fine_tuning", "embeddings", "sensitivity"}
    assert (tmp_path / "roc_curves.pdf").read_bytes().startswith(b"%PDF")


def test_an_import_with_one_score_a_clip_gets_a_paired_test():
    per_clip = scores_of(3.0, crops=1).assign(frame_index=np.nan, threshold=np.nan)
    about = {"theirs": {"detector": "imported", "shown_as": "3D-CNN", "trained_on": "not stated"}}
    results = results_of({"ours": scores_of(0.3), "theirs": per_clip}, about=about, ablations={"x": ["ours", "theirs"]})
    row = ablation(results).rows.iloc[1]
    assert (row["recipe"], row["tested_on"]) == ("3D-CNN", "videos") and row["p"] < 0.05
    assert row["change"] == pytest.approx(ablation(results).rows["video_auc"].diff().iloc[1])
    shown = cells(benchmark(results))["3D-CNN"]
    assert (shown["frame_auc"], shown["video_fpr"]) == ("video only", "no threshold")
    assert benchmark(results).rows.loc[1, "folds"] == 1


def test_an_import_is_cross_dataset_only_if_its_training_data_says_so():
    stated = {"both": "FF++, opera", "other": "FF++", "unknown": "not stated"}
    about = {name: {"detector": "imported", "trained_on": text} for name, text in stated.items()}
    results = results_of(dict.fromkeys(stated, scores_of(1.0).assign(dataset="opera")), about=about)
    assert cross_dataset(results).rows["recipe"].tolist() == ["other"]


def test_a_mix_of_library_versions_is_flagged():
    about = {name: {"costs": [{"versions": {"torch": name, "timm": "1.1"}}]} for name in ("2.11", "2.16")}
    table = benchmark(results_of(dict.fromkeys(about, scores_of(1.0)), about=about))
    assert table.warnings == ["These models were trained with different versions: torch 2.11 and 2.16."]


def test_an_empty_table_says_why():
    assert all(table.notes and not grids(table) for table in make_tables(results_of({})).values())


def test_text_stays_text():
    nasty = ["=HYPERLINK(1)", "<b>a|b</b>\n[x](y)", r"\input{x} 50% & $#"]
    table = Table(pd.DataFrame({"method": nasty, "auc": [0.5, np.nan, 1.0]}), [], sections=())
    assert [row[0] for row in csv.reader(io.StringIO(as_csv(table)))][1:] == [f"'{nasty[0]}", *nasty[1:]]
    assert r"| \<b\>a\|b\</b\> [x\](y) |" in as_markdown("t", table, grids(table))
    assert r"\textbackslash{}input\{x\} 50\% \& \$\# & 1.000" in as_latex("t", "t", table, grids(table))
