"""Configures Dagster's executor with the queueing rules of `assets.planning`."""

from collections import Counter
from collections.abc import Sequence

import dagster as dg

from assets.graph.graph import Graph
from assets.planning.machine import Machine
from assets.planning.queueing import queueing

POOL = "operabench/pool"
PRELOAD = "OPERABENCH_PRELOAD"
"""The environment variable that names the modules for `dagster_project.preload`."""


def schedule(graph: Graph) -> tuple[dg.ExecutorDefinition, dict[str, dict[str, str]]]:
    """Returns the multiprocess executor, and the tags that give each stage its pool and priority."""
    machine = Machine.here(graph.study.compute)
    rules = queueing(graph, machine.cores, machine.slots)
    executor = dg.multiprocess_executor.configured(
        {
            "max_concurrent": rules.most_stages,
            "tag_concurrency_limits": [{"key": POOL, "value": pool, "limit": n} for pool, n in rules.limits.items()],
            "start_method": {"forkserver": {"preload_modules": ["dagster_project.preload"]}},
        }
    )
    tags = {name: {POOL: rules.pools[name], "dagster/priority": str(rules.priorities[name])} for name in graph.stages}
    return executor, tags


def modules_to_preload(graph: Graph, names: Sequence[str]) -> list[str]:
    """Returns the modules that several of these stages import. A plug-in's model is left to its stage."""
    wanted = Counter[str]()
    for stage in (graph.stages[name] for name in names):
        wanted[stage.module] += 1
        if stage.detector:
            wanted.update(["torch._dynamo", *(m for m in graph.recipe_of(stage).modules if m.startswith("detectors."))])
    return [module for module, count in wanted.items() if count > 1]
