"""How many stages run at once, and which go first. Dagster's executor and the simulation of a run both follow it."""

from dataclasses import dataclass

from assets.graph.graph import Graph
from assets.planning.operations import operations

POOLS = {"render": "clips", "forge": "clips", "extract": "clips", "recompress": "clips"}
POOLS |= {"train": "models", "score": "models"}
CLIP_STAGES = 2
"""Each has a worker on every core. The second keeps the cores busy while the first starts or writes its tables."""
CLUSTER_STAGES = 32
"""On a cluster, a stage only hands its tasks to Ray, which queues them."""


@dataclass(frozen=True)
class Queueing:
    most_stages: int
    limits: dict[str, int]
    """The most stages of each pool that run at once."""
    pools: dict[str, str]
    """Each stage's pool."""
    priorities: dict[str, int]
    """Of the stages that are ready, the one with the highest number starts first."""


def queueing(graph: Graph, cores: int, slots: int) -> Queueing:
    """Returns the rules for a machine with this many cores, on which `slots` models run at once."""
    model_stages = CLUSTER_STAGES if graph.study.compute.ray_address else slots + 1
    pools = {name: POOLS.get(stage.kind, "tables") for name, stage in graph.stages.items()}
    limits = {"clips": CLIP_STAGES, "models": model_stages}
    return Queueing(max(cores + 1, model_stages), limits, pools, _priorities(graph))


def _priorities(graph: Graph) -> dict[str, int]:
    """Ranks the stages by the length of the chain that waits for each, and then by their network's operations.

    Large networks go first so that a run does not end with one slow model and idle GPUs.
    """
    depth = dict.fromkeys(graph.stages, 0)
    for name, parents in reversed(graph.parents().items()):
        for parent in parents:
            depth[parent] = max(depth[parent], depth[name] + 1)
    gflops = {n: operations(graph.recipe_of(s)).score_gflops if s.detector else 0 for n, s in graph.stages.items()}
    order = sorted(graph.stages, key=lambda name: (depth[name], gflops[name]))
    return {name: rank for rank, name in enumerate(order)}
