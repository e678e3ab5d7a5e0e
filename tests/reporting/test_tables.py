"""Tables against figures worked out another way."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from reports.formats import as_csv, as_latex, as_markdown, as_page
from reports.metrics import summarise
from reports.robustness import count_verdicts, gain
from reports.tables import RENDERED, Context, Table, make_tables


def simulated(rng, recipe="a", separation=1.0, groups=8, condition="clean", dataset="home"):
    """Two folds. Each group has a real clip and two fakes of five crops, and is harder or easier than the next."""
    index = pd.MultiIndex.from_product([range(groups), range(3), range(5)], names=["group", "clip", "frame_index"])
    rows = index.to_frame(index=False)
    label = (rows["clip"] > 0).astype(int)
    score = (label - 0.5) * (separation + rng.normal(0, 0.5, groups)[rows["group"]]) + rng.normal(size=len(rows))
    return rows.assign(
        **{"protocol": "main", "run": f"main-{recipe}", "recipe": recipe, "detector": "d", "supervision": "true fakes"},
        **{"pretraining": "none", "trained_on": "home", "dataset": dataset, "condition": condition, "seed": 0},
        **{"split": "test", "leaks": False, "label": label, "score": score, "threshold": 0.0},
        fold=rows["group"] % 2,
        clip_id=rows["group"] * 3 + rows["clip"],
        probability=1 / (1 + np.exp(-score)),
    )


def test_metrics_are_computed_within_folds():
    scores = simulated(np.random.default_rng(0))
    scores.loc[scores["fold"] == 1, ["score", "threshold"]] += 100
    ignored = scores.assign(split="val", label=1 - scores["label"])
    (row,) = summarise(pd.concat([scores, ignored], ignore_index=True)).to_dict("records")
    expected = []
    for _, fold in scores.groupby("fold"):
        truth, verdict = fold["label"], fold["score"] >= fold["threshold"]
        videos = fold.groupby("clip_id")[["label", "score"]].mean()
        weights = 1 / truth.map(truth.value_counts())
        expected.append(
            {
                "frame_auc": metrics.roc_auc_score(truth, fold["score"]),
                "video_auc": metrics.roc_auc_score(videos["label"], videos["score"]),
                "ap": metrics.average_precision_score(truth, fold["score"]),
                "accuracy": metrics.accuracy_score(truth, verdict),
                "balanced_accuracy": metrics.balanced_accuracy_score(truth, verdict),
                "f1": metrics.f1_score(truth, verdict),
                "brier": metrics.brier_score_loss(truth, fold["probability"], sample_weight=weights),
            }
        )
    expected = pd.DataFrame(expected).mean().to_dict() | {"folds": 2, "groups": 8, "clips": 24, "crops": 120}
    assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_crops_without_a_score_are_counted_and_one_class_is_undefined():
    scores = simulated(np.random.default_rng(0))
    scores.loc[scores["label"] == 1, "score"] = np.nan
    summary = summarise(scores)
    assert summary[["crops", "unscored", "folds"]].to_numpy().tolist() == [[40, 80, 0]]
    benchmark = make_tables(summary, count_verdicts(scores), Context({"main": ["home"]}, [], {}))[0]
    assert "| undefined |" in as_markdown(benchmark)


def test_each_table_takes_its_rows():
    rng = np.random.default_rng(0)
    cases = [{}, {"condition": "blur-3"}, {"dataset": "away"}]
    runs = [
        pd.concat([simulated(rng, r, s, **case) for case in cases], ignore_index=True) for r, s in (("a", 0), ("b", 3))
    ]
    context = Context({"main": ["home"]}, ["away"], {"better": ["a", "b"]})
    summary, verdicts = (pd.concat(map(reduce, runs), ignore_index=True) for reduce in (summarise, count_verdicts))
    benchmark, across, perturbed, ablation, gains = make_tables(summary, verdicts, context)
    assert set(benchmark.rows["dataset"]) == {"home"} and RENDERED not in benchmark.notes
    assert set(across.rows["dataset"]) == {"away"} and RENDERED in across.notes
    assert perturbed.rows["condition"].tolist() == ["clean", "blur-3"] * 2
    aucs, f1 = benchmark.rows["frame_auc"], perturbed.rows["f1"]
    assert ablation.rows["frame_auc_change"].tolist() == [0, aucs[1] - aucs[0]]
    (row,) = gains.rows.to_dict("records")
    assert row["f1_change"] == pytest.approx(f1[3] - f1[1]) and 0 < row["f1_low"] < row["f1_change"] < row["f1_high"]


def test_the_interval_of_a_gain_covers_the_truth():
    def measured(seed, groups):
        rng = np.random.default_rng(seed)
        return gain(*(count_verdicts(simulated(rng, "a", s, groups, "blur-3")) for s in (1, 1.5)))

    truth = measured(10**6, 4000)["f1_change"]
    found = [measured(seed, 40) for seed in range(150)]
    assert 0.88 <= np.mean([each["f1_low"] <= truth <= each["f1_high"] for each in found]) <= 0.99


def test_text_stays_text():
    table = Table("t", "T", pd.DataFrame({"name": ["=1+1", "<b>a_b|c</b> 5%"], "change": [-0.5, 1.0]}), [])
    assert as_csv(table).splitlines()[1] == "'=1+1,-0.5"
    assert r"\<b\>a_b\|c\</b\>" in as_markdown(table)
    assert r"a\_b\textbar{}c\textless{}/b\textgreater{} 5\%" in as_latex(table)
    assert "<b>" not in as_page([table], [])
