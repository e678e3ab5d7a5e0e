"""The command that DVC runs for each stage: `python -P -m assets STAGE SHAPE`."""

import importlib
import sys

from assets.graph.graph import Graph
from assets.study.caches import using_caches
from assets.study.workspace import Workspace
from assets.versioning.guard import checked_stage, snapshot
from assets.versioning.supervision import stop_when_launcher_ends
from operadata.common import cluster
from operadata.common.errors import InputError
from operadata.common.files import write_text


def run_stage(workspace: Workspace, name: str, shape: str) -> None:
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


def main(name: str, shape: str) -> None:
    workspace = Workspace.find()
    try:
        stop_when_launcher_ends()
        run_stage(workspace, name, shape)
    except (InputError, OSError) as error:
        write_text(workspace.failure(name), str(error))
        sys.exit(f"{name}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main(*sys.argv[1:])
