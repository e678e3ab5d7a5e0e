"""How many stages run at once, and which go first."""

import dagster as dg

from assets.graph.graph import Graph
from assets.study.slots import most_slots
from operadata.common.threads import cores

POOL = "operabench/pool"
POOLS = {"render": "clips", "forge": "clips", "extract": "clips", "recompress": "clips"}
POOLS |= {"train": "models", "score": "models"}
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
            "start_method": {"forkserver": {"preload_modules": ["dagster_project.build", "dvc.repo", "dvc.stage"]}},
        }
    )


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
