"""The main function of the process that does a stage's work."""

import importlib
import sys

from assets.graph.graph import Graph
from assets.study.caches import using_caches
from assets.study.workspace import Workspace
from assets.versioning.guard import checked_stage, snapshot
from operadata.common import cluster
from operadata.common.errors import InputError
from operadata.common.files import write_text
from operadata.common.local_pool import fork_workers


def run_stage(name: str, shape: str) -> int:
    """Runs a stage of the current workspace, and returns an exit status. An error's message is saved for Dagster."""
    fork_workers()
    workspace = Workspace.find()
    try:
        _run_guarded(workspace, name, shape)
    except (InputError, OSError) as error:
        write_text(workspace.failure(name), str(error))
        print(f"{name}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _run_guarded(workspace: Workspace, name: str, shape: str) -> None:
    graph = Graph.of(workspace)
    stage = checked_stage(graph, name, shape)
    before = snapshot(graph, stage)
    with using_caches(workspace), cluster.using(graph.study.compute.ray_address):
        importlib.import_module(stage.module).run(workspace, graph.study, **stage.args)
    graph = Graph.of(workspace)
    if snapshot(graph, checked_stage(graph, name, shape)) != before:
        raise InputError(
            "Its code, parameters or inputs were edited while it ran, so it is not recorded. Run it again."
        )
