"""Simulates a run, to estimate how long its stages take when they share a machine."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from assets.planning.costs import Cost
from assets.planning.machine import Machine
from assets.planning.queueing import Queueing

RUN_STARTUP_S = 15.0
"""The time to sync the workspace, start Dagster and import the libraries that the stages share."""


@dataclass(frozen=True)
class Timeline:
    seconds: float
    busy_s: float
    """The time for which the devices held a model, summed over the devices."""
    first_model_s: float
    """When the first model got a device, or the end of the run if none did."""


@dataclass(eq=False)
class _Task:
    """A stage's serial part, one of its models, or all its clips."""

    stage: str
    left_s: float
    """The time that it still needs if it gets its cores."""
    cores: float
    serial: bool = False
    holds_device: bool = False


def simulate(
    costs: Mapping[str, Cost], parents: Mapping[str, Sequence[str]], machine: Machine, rules: Queueing
) -> Timeline:
    """Runs the stages in `costs` on a simulated clock. Tasks slow down alike when they want more cores than exist."""
    waiting, running = sorted(costs, key=lambda name: -rules.priorities[name]), set[str]()
    active: list[_Task] = []
    queued: list[_Task] = []
    now, busy, first_model = RUN_STARTUP_S, 0.0, None
    while waiting or running:
        for name in _startable(waiting, running, parents, rules):
            waiting.remove(name)
            running.add(name)
            active.append(_Task(name, costs[name].serial_s, 1, serial=True))
        while queued and sum(task.holds_device for task in active) < machine.devices:
            active.append(queued.pop(0))
            first_model = first_model or now
        slowdown = max(1, sum(task.cores for task in active) / machine.cores)
        step = min(task.left_s for task in active)
        now += step * slowdown
        busy += step * slowdown * sum(task.holds_device for task in active)
        for task in list(active):
            task.left_s -= step
            if task.left_s <= 0:
                active.remove(task)
                if task.serial:
                    is_models = rules.pools[task.stage] == "models"
                    (queued if is_models else active).extend(_tasks(task.stage, costs[task.stage], is_models, machine))
        running = {task.stage for task in (*active, *queued)}
    return Timeline(now, busy, first_model or now)


def _startable(
    waiting: Sequence[str], running: set[str], parents: Mapping[str, Sequence[str]], rules: Queueing
) -> list[str]:
    """Returns the waiting stages that Dagster would start now."""
    unfinished, in_pool, chosen = {*waiting, *running}, Counter(rules.pools[name] for name in running), []
    for name in waiting:
        pool = rules.pools[name]
        has_room = in_pool.total() < rules.most_stages and in_pool[pool] < rules.limits.get(pool, rules.most_stages)
        if has_room and unfinished.isdisjoint(parents[name]):
            in_pool[pool] += 1
            chosen.append(name)
    return chosen


def _tasks(stage: str, cost: Cost, is_models: bool, machine: Machine) -> list[_Task]:
    if is_models:
        cores = 1 if machine.gpus else machine.threads
        return [_Task(stage, cost.task_s, cores, holds_device=True) for _ in range(cost.tasks)]
    workers = min(cost.tasks, machine.cores)
    return [_Task(stage, cost.tasks * cost.task_s / workers, workers)] if workers else []
