import random

import pytest

from assets.planning.costs import Cost
from assets.planning.machine import Machine
from assets.planning.queueing import Queueing
from assets.planning.simulation import RUN_STARTUP_S, simulate
from benchmarks.schedule import planned, simulated
from tests.workspaces import template

TWO_GPUS = Machine(cores=8, gpus=2, slots=2)


def seconds(costs, parents=(), machine=TWO_GPUS, pool="models", limit=9, priorities=()):
    rules = Queueing(9, {pool: limit}, dict.fromkeys(costs, pool), dict.fromkeys(costs, 0) | dict(priorities))
    return simulate(costs, dict.fromkeys(costs, ()) | dict(parents), machine, rules).seconds - RUN_STARTUP_S


def test_models_of_different_stages_share_the_devices():
    costs = {"a": Cost(1, 3, 10), "b": Cost(1, 1, 10)}
    assert seconds(costs) == 21
    assert seconds(costs, limit=1) == seconds(costs, {"b": ["a"]}) == 32


def test_priorities_decide_which_stage_starts():
    costs = {"a": Cost(0, 1, 10), "b": Cost(0, 1, 10), "long": Cost(0, 1, 20)}
    assert (seconds(costs, limit=2), seconds(costs, limit=2, priorities={"long": 1})) == (30, 20)


def test_stages_that_want_more_cores_than_exist_slow_down():
    costs = {"a": Cost(0, 16, 1), "b": Cost(0, 16, 1)}
    assert seconds(costs, pool="clips") == 4


@pytest.mark.parametrize("seed", range(20))
def test_a_run_is_no_faster_than_its_cores_and_no_slower_than_one_core(seed):
    rng = random.Random(seed)
    costs = {str(n): Cost(rng.random(), rng.randrange(6), rng.random()) for n in range(12)}
    parents = {name: rng.sample(list(costs)[:n], min(n, rng.randrange(3))) for n, name in enumerate(costs)}
    work = sum(cost.seconds for cost in costs.values())
    assert work / 2 - 1e-9 <= seconds(costs, parents, Machine(cores=2, gpus=0, slots=2)) <= work + 1e-9


@pytest.mark.integration
def test_paper_day_has_the_papers_tables_and_fits_a_day_on_eight_busy_gpus():
    day, full = template("paper-day"), template("paper")
    assert all(day[key] == full[key] for key in ("datasets", "runs", "ablations", "papers"))
    estimator = planned("paper-day")
    assert estimator.graph.study.note and estimator.graph.stages.keys() <= planned("paper").graph.stages.keys()
    one_class = [estimator.graph.study.recipes[name] for name in day["runs"]["sdda-ff"]]
    assert {recipe.updates * recipe.batch for recipe in one_class if recipe.trains} == {1_280_000}
    timeline = simulated(estimator)
    assert timeline.seconds < 24 * 3600 and timeline.busy_s > 0.9 * 8 * timeline.seconds
