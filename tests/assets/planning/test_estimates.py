import sys
from subprocess import run

import pandas as pd
import pytest

from assets.graph.graph import Graph
from assets.planning.costs import Estimator, expected_seconds
from assets.planning.counts import count_scoring, count_training
from assets.planning.measurements import Measurements, recipe_key
from assets.planning.operations import DETECTORS, operations
from assets.planning.probe import measure_machine
from assets.planning.probe_models import example_crops
from assets.study.environment import tool_environment
from benchmarks.operations import count, default_recipe
from detectors.deploy.cards import read_card
from detectors.recipe import recipe_types
from operabench.commands.dry_run import print_plan
from tests.assets.planning.studies import graph_of
from tests.workspaces import MESONET


def test_the_counts_match_a_real_run(studied):
    graph = Graph.of(studied)
    sizes = Estimator.here(graph).sizes
    for stage in graph.stages.values():
        if stage.kind == "score":
            own = stage.args["run"]
            cards = [read_card(folder) for folder in studied.model(own.name).glob("seed-*")]
            updates = sum(card["history"][-1]["updates"] for card in cards if card["history"])
            assert count_training(graph.study, sizes, own).updates * len(cards) == pytest.approx(updates, rel=0.3)
            scored = len(pd.read_parquet(studied.scores(own.name), columns=["score"]))
            assert count_scoring(graph.study, sizes, **stage.args).crops * len(cards) == pytest.approx(scored, rel=0.2)


def test_expected_seconds_follow_the_budget(tmp_path):
    budgets = {"one": {"detector": "mesonet", "updates": 1000}, "two": {"detector": "mesonet", "updates": 4000}}
    graph = graph_of(tmp_path, recipes=budgets)
    seconds = expected_seconds(graph, graph.stages)
    assert 3 < seconds["train-main-two"] / seconds["train-main-one"] < 4 and min(seconds.values()) > 0


def test_keeping_the_last_epoch_of_another_run_costs_no_training(tmp_path):
    graph = graph_of(tmp_path, recipes={"one": MESONET, "two": MESONET | {"choose_epoch": False}})
    runs = (graph.stages[f"train-main-{name}"].args["run"] for name in ("one", "two"))
    assert [count_training(graph.study, Estimator.here(graph).sizes, own).updates for own in runs] == [2, 0]


def test_every_built_in_detector_has_its_operations_listed():
    assert DETECTORS.keys() == recipe_types().keys()


@pytest.mark.integration
def test_listed_operations_scale_like_counted_ones(tmp_path):
    with example_crops(tmp_path) as crops:
        for detector, changes in {"sdda": {"size": 64}, "han-visual": {"size": 128}}.items():
            recipe = default_recipe(detector).model_copy(update=changes)
            assert operations(recipe) == pytest.approx(count(recipe, crops), rel=0.2)


@pytest.mark.integration
def test_a_dry_run_measures_once_and_later_estimates_use_it_without_torch(tmp_path, capsys):
    graph = graph_of(tmp_path, recipes={"one": MESONET, "two": MESONET | {"lr": 0.1}})
    work, assumed = list(graph.stages), expected_seconds(graph, graph.stages)
    measure_machine(graph, work, limit_s=0.01)
    assert Measurements.read(graph) == Measurements()

    print_plan(graph, work, work)
    said = capsys.readouterr().out
    assert "forge-singers: 12 clips" in said and "train-main-one: 3 × about 2 updates" in said
    assert "Estimated time on this machine" in said and "assumed" not in said
    known = Measurements.read(graph)
    assert list(known.models) == [recipe_key(graph.study.recipes["two"])]
    measure_machine(graph, work)
    assert Measurements.read(graph) == known

    program = (
        "import sys; from assets.planning.costs import *; from assets.study.workspace import Workspace\n"
        "print(expected_seconds(Graph.of(Workspace.find()), ['train-main-one'])['train-main-one'])\n"
        "assert 'torch' not in sys.modules"
    )
    done = run([sys.executable, "-c", program], cwd=tmp_path, env=tool_environment(), capture_output=True, check=True)
    assert float(done.stdout) == expected_seconds(graph, work)["train-main-one"] != assumed["train-main-one"]

    (stored,) = graph.workspace.cache("estimates").glob("*.json")
    stored.write_text("{")
    assert expected_seconds(graph, work) == assumed
