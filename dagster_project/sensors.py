"""The sensor that keeps an open Dagster in step with the workspace."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import dagster as dg

from assets.graph import Graph
from assets.pipeline import stage_code
from assets.staleness import is_busy, read_records
from assets.sync import sync
from assets.workspace import CODE, LOCK, PARAMS, PIPELINE
from dagster_project.mirror import mirror
from dagster_project.versions import code_versions
from operadata.errors import InputError
from operadata.files import digest


def follow_workspace(graph: Graph, versions: Mapping[str, str]) -> dg.SensorDefinition:
    """`graph` and `versions` are those that Dagster has loaded."""
    workspace = graph.workspace
    assets = [asset for stage in graph.stages.values() for asset in (*stage.inputs, *stage.outputs)]
    watched = {workspace.root / path for path in (PARAMS, PIPELINE, CODE, LOCK, *(p for a in assets for p in a.paths))}
    watched |= {
        file for stage in {s.code_key: s for s in graph.stages.values()}.values() for file in stage_code(stage).files
    }

    @dg.sensor(name="follow_workspace", minimum_interval_seconds=3, default_status=dg.DefaultSensorStatus.RUNNING)
    def sensor(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Reloads after a parameter or code edit, and records what DVC did by itself. It starts no run."""
        state = digest([stamp for path in sorted(watched) for stamp in _stamps(path)])
        if state == context.cursor:
            return dg.SkipReason("Nothing changed.")
        try:
            if is_busy(workspace):  # Syncing now would change what a running stage depends on.
                return dg.SkipReason("DVC is running a stage.")
            current, _ = sync(workspace)
            if code_versions(current) != versions:
                context.code_location_origin.create_client().reload_code(timeout=60)  # type: ignore[union-attr]
                return dg.SkipReason("Reloaded the definitions.")
            records = read_records(current)
        except InputError as error:
            return dg.SkipReason(str(error))
        if not is_busy(workspace):
            mirror(context.instance, current, records)
            context.update_cursor(state)
        return dg.SkipReason("In step with DVC.")

    return sensor


def _stamps(path: Path) -> Iterator[tuple[str, int]]:
    for file in [path, *(Path(folder, name) for folder, _, names in os.walk(path) for name in sorted(names))]:
        try:
            yield file.name, file.stat().st_ctime_ns
        except FileNotFoundError:
            continue
