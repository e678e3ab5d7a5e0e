"""Times small samples of a run's work, in a process that is stopped after a fixed time."""

import importlib
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from assets.graph.graph import Graph
from assets.planning.costs import Estimator
from assets.planning.machine import Machine
from assets.planning.measurements import Measurements, footage_key, recipe_key
from assets.study.environment import tool_environment
from assets.study.workspace import Workspace
from operadata.common.progress import say
from operadata.common.scratch import scratch_folder
from operadata.common.threads import limit_threads

LIMIT_S = 120
SMALLEST_BATCH, SLOWEST_UPDATE_S = 4, 4.0
"""A recipe is not timed if an update on the smallest batch is expected to take longer than this."""
IMPORT_TORCH_S = 1.5
"""The time that importing PyTorch takes on the machine for which the start-up times in `costs` hold."""


def measure_machine(graph: Graph, work: Sequence[str], limit_s: float = LIMIT_S) -> None:
    """Measures what these stages need and is not known yet, for at most `limit_s`. Each result is stored at once."""
    if any(_unmeasured(graph, work)):
        say(f"Timing samples of the work on this machine, for at most {limit_s:.0f} s.")
        command = [sys.executable, "-P", "-m", __name__]
        with suppress(subprocess.TimeoutExpired):
            root, stages = graph.workspace.root, json.dumps(list(work))
            subprocess.run(command, input=stages, text=True, cwd=root, env=tool_environment(), timeout=limit_s)


def _unmeasured(graph: Graph, work: Sequence[str]) -> tuple[list[str], list[str]]:
    """Returns the datasets and the recipes to time. The recipes that weigh most in the estimate come first."""
    estimator, stages = Estimator.here(graph), [graph.stages[name] for name in work]
    known = estimator.measurements
    footage = [stage for stage in stages if stage.kind in ("render", "forge", "extract", "recompress")]
    datasets = [stage.args["dataset"] for stage in footage if footage_key(graph, stage) not in known.footage]
    recipes: dict[str, str] = {}
    for stage in sorted((s for s in stages if s.detector), key=lambda stage: -estimator.cost(stage.name).seconds):
        recipe = graph.recipe_of(stage)
        affordable = SMALLEST_BATCH * estimator.speed(recipe).train_s <= SLOWEST_UPDATE_S
        if affordable and recipe_key(recipe) not in known.models:
            recipes.setdefault(recipe_key(recipe), stage.args["run"].recipe)
    return list(dict.fromkeys(datasets)), list(recipes.values())


def _probes(graph: Graph, work: Sequence[str], known: Measurements, folder: Path) -> Iterator[tuple[str, Callable]]:
    """Yields the name of each thing to measure, and a function that adds its result to `known`."""
    datasets, recipes = _unmeasured(graph, work)
    started = time.thread_time()
    importlib.import_module("torch")
    known.startup = known.startup or (time.thread_time() - started) / IMPORT_TORCH_S
    from assets.planning.probe_footage import measure_footage

    limit_threads(1)
    for dataset in datasets:
        yield dataset, partial(measure_footage, graph, dataset, known, folder)
    if not recipes:
        return
    from assets.planning.probe_models import example_crops, measure_model

    machine = Machine.here(graph.study.compute)
    limit_threads(machine.threads)
    with example_crops(folder) as crops:
        for name in recipes:
            yield name, partial(measure_model, graph, graph.study.recipes[name], crops, known)


def main() -> None:
    graph = Graph.of(Workspace.find())
    known = Measurements.read(graph)
    with scratch_folder(graph.workspace.cache("estimates")) as folder:
        for name, probe in _probes(graph, json.load(sys.stdin), known, folder):
            try:
                probe()
            except Exception as error:  # A user's detector may raise anything, and the others can still be timed.
                say(f"{name} could not be timed: {error}")
            known.write(graph)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
