"""Two sensors: one keeps Dagster's page in step with the workspace, and one notices new footage."""

from collections.abc import Mapping
from typing import Any

import dagster as dg

from assets.graph.graph import Graph
from assets.study.workspace import Workspace
from assets.versioning.dvc_files import dvc_hash
from assets.versioning.staleness import file_state, read_records
from assets.versioning.sync import sync
from dagster_project.instance import is_running
from dagster_project.marks import load_graph
from dagster_project.mirror import catch_up
from dagster_project.versions import code_versions
from operadata.common.errors import InputError
from operadata.common.files import digest


def follow_workspace(workspace: Workspace, versions: Mapping[str, str]) -> dg.SensorDefinition:
    """`versions` are the code versions that Dagster has loaded."""

    @dg.sensor(
        name="follow_workspace",
        description="Shows edits to params.yaml, deleted outputs and what DVC did by itself. It starts no run.",
        minimum_interval_seconds=3,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        running = is_running(context.instance, workspace)
        state, problem = digest(file_state(load_graph(workspace)[0]), running, versions), None
        if state == context.cursor:
            return dg.SkipReason("Nothing changed.")
        try:
            # Syncing during a run would change what its stages depend on.
            graph = Graph.of(workspace) if running else sync(workspace)[0]
            catch_up(context.instance, graph, read_records(graph), was_running=running)
        except InputError as error:
            problem = error
        if code_versions(*load_graph(workspace)) != versions:
            context.code_location_origin.create_client().reload_code(timeout=60)  # type: ignore[union-attr]
            return dg.SkipReason("Reloaded the definitions.")
        if problem:
            raise dg.Failure(str(problem))
        context.update_cursor(state)
        return dg.SkipReason("In step with DVC.")

    return sensor


def new_footage(workspace: Workspace, job: Any) -> dg.SensorDefinition:
    @dg.sensor(
        name="new_footage",
        description="Runs everything once the footage has changed, and has then stayed the same for a minute.",
        job=job,
        minimum_interval_seconds=60,
        default_status=dg.DefaultSensorStatus.STOPPED,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if is_running(context.instance, workspace):
            return dg.SkipReason("A run is in progress.")
        try:
            graph, _ = sync(workspace)
            records = read_records(graph, [name for name, stage in graph.stages.items() if stage.footage])
        except InputError as error:
            return dg.SkipReason(str(error))
        extracted = [(path, value) for record in records.values() for path, value in record.deps.items()]
        listed = {path: dvc_hash(workspace.root / path) for path, _ in extracted if path.startswith("inventory/")}
        if all(listed.get(path, value) == value for path, value in extracted):
            return dg.SkipReason("No new footage.")
        state = digest(listed)
        if context.cursor == state:
            return dg.RunRequest(run_key=state)
        context.update_cursor(state)
        return dg.SkipReason("The footage changed, and may still be copying.")

    return sensor
