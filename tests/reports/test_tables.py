import csv
import io

import numpy as np
import pandas as pd
import pytest

from assets.stages.report_inputs import as_published
from assets.study.params_file import check_study
from operabench.commands.init import TEMPLATES
from reports.figures import PLOTS, write_figures
from reports.paper_rows import Papers
from reports.tables import make_tables
from reports.tables.base import Table
from reports.tables.claims import claims
from reports.tables.formats import as_csv, as_latex, as_markdown
from reports.tables.sdda import sdda_auc
from tests.reports.simulating import results_of, simulated
from tests.workspaces import template

PAPER = check_study(template("paper"), TEMPLATES)


def one_class(sdda, rival, people=12, **more):
    gaps = {"sdda": sdda, "ae-cnn": rival}
    runs = {
        name: ({"detector": name}, simulated(np.random.default_rng(0), gap, people, 1)) for name, gap in gaps.items()
    }
    return results_of(runs, papers=Papers(sdda={"full": "sdda", "baselines": {"AE-CNN": "ae-cnn"}}), **more)


@pytest.mark.parametrize(
    ("results", "verdict"),
    [
        ((2.0, 0.5), "supported"),
        ((0.5, 2.0), "contradicted"),
        ((1.0, 1.0), "inconclusive"),
        ((9.0, 0.0, 4), "inconclusive"),
    ],
)
def test_a_claim_follows_its_rule(results, verdict):
    rows = claims(one_class(*results)).rows.set_index("claim")["verdict"]
    assert rows["It beats every baseline in AUC"] == verdict
    assert rows["Every descriptor helps"] == "not tested"


def test_rendered_footage_tests_no_claim():
    assert set(claims(one_class(2.0, 0.5, rendered=True)).rows["verdict"]) == {"not tested"}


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


def test_hans_tables_and_figures(tmp_path):
    gaps = {"han-plain": 0.5, "han-neither": 0.5, "han-robust": 2.0, "han-visual": 2.0, "han": 3.0}
    conditions = ("clean", "jpeg-3", "blur-3")
    runs = {
        name: (
            PAPER.recipes[name].model_dump(),
            simulated(np.random.default_rng(0), gap, 12, 2, seeds=2, conditions=conditions),
        )
        for name, gap in gaps.items()
    }
    results = results_of(runs, ablations={"training": ["han-neither", "han-robust"]}, papers=PAPER.papers)
    tables = make_tables(results)
    assert tables["benchmark"].rows["recipe"].tolist() == [*gaps, "probe: metadata"]
    assert "Shortcut in d: metadata reaches AUC 0.99." in tables["benchmark"].notes
    assert tables["han_modalities"].rows["row"].tolist() == ["Visual", "Visual+Audio+Motion"]
    perturbed, gain = tables["han_perturbations"].rows, tables["robustness"].rows.iloc[0]
    assert gain["f1_change"] == pytest.approx((perturbed["f1"] - perturbed["plain_f1"]).mean())
    assert 0 < gain["f1_change_low"] < gain["f1_change"]
    assert list(write_figures(results, tmp_path)) == [name for name, plot in PLOTS.items() if plot.section == "han"]
    assert (tmp_path / "roc_curves.pdf").read_bytes().startswith(b"%PDF")


def test_a_study_with_no_scores_says_so():
    assert all(table.notes for table in make_tables(results_of({})).values())


def test_text_stays_text():
    nasty = ["=HYPERLINK(1)", "<b>a|b</b>\n[x](y)", r"\input{x} 50% & $_#"]
    table = Table(pd.DataFrame({"method": nasty, "auc": [0.5, np.nan, 1.0]}), [])
    assert [row[0] for row in csv.reader(io.StringIO(as_csv("t", table)))][1:] == [f"'{nasty[0]}", *nasty[1:]]
    assert r"| \<b\>a\|b\</b\> [x\](y) |" in as_markdown("t", table)
    assert r"\textbackslash{}input\{x\} 50\% \& \$\_\# & 1.000" in as_latex("t", table)
