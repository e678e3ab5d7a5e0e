"""How many stages run at once, and which go first."""

from collections import Counter
from collections.abc import Sequence

import dagster as dg

from assets.graph.graph import Graph
from assets.study.slots import most_slots
from operadata.common.threads import cores

POOL = "operabench/pool"
POOLS = {"render": "clips", "forge": "clips", "extract": "clips", "recompress": "clips"}
POOLS |= {"train": "models", "score": "models"}
PRELOAD = "OPERABENCH_PRELOAD"
"""The environment variable that names the modules for `dagster_project.preload`."""
CLIP_STAGES = 2
"""Each has a worker on every core. The second keeps the cores busy while the first starts or writes its tables."""
CLUSTER_STAGES = 32
"""On a cluster, a stage only hands its tasks to Ray, which queues them."""


def executor(graph: Graph) -> dg.ExecutorDefinition:
    """Returns Dagster's multiprocess executor. Models take turns on the devices through `assets.study.slots`."""
    compute = graph.study.compute
    model_stages = CLUSTER_STAGES if compute.ray_address else most_slots(compute) + 1
    limits = {"clips": CLIP_STAGES, "models": model_stages}
    return dg.multiprocess_executor.configured(
        {
            "max_concurrent": max(cores() + 1, model_stages),
            "tag_concurrency_limits": [{"key": POOL, "value": pool, "limit": n} for pool, n in limits.items()],
            "start_method": {"forkserver": {"preload_modules": ["dagster_project.preload"]}},
        }
    )


def modules_to_preload(graph: Graph, names: Sequence[str]) -> list[str]:
    """Returns the modules that several of these stages import. A plug-in is left out, since it may be edited."""
    wanted = Counter[str]()
    for stage in (graph.stages[name] for name in names):
        wanted[stage.module] += 1
        if stage.detector:
            wanted.update(["torch._dynamo", *(m for m in graph.recipe_of(stage).modules if m.startswith("detectors."))])
    return [module for module, count in wanted.items() if count > 1]


def step_tags(graph: Graph) -> dict[str, dict[str, str]]:
    """Returns each stage's pool and priority. A stage goes first if a longer chain of stages waits for it."""
    depth = dict.fromkeys(graph.stages, 0)
    for name, parents in reversed(graph.parents().items()):
        for parent in parents:
            depth[parent] = max(depth[parent], depth[name] + 1)
    return {
        name: {POOL: POOLS.get(stage.kind, "tables"), "dagster/priority": str(depth[name])}
        for name, stage in graph.stages.items()
    }
