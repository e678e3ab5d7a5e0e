"""The sensors: one keeps an open Dagster in step with the workspace, and one notices new footage."""

from collections.abc import Mapping
from typing import Any

import dagster as dg

from assets.graph.graph import Graph
from assets.versioning.staleness import file_state, is_busy, read_records
from assets.versioning.sync import sync
from dagster_project.mirror import mirror
from dagster_project.versions import code_versions, dvc_hash
from operadata.common.errors import InputError
from operadata.common.files import digest


def follow_workspace(graph: Graph, versions: Mapping[str, str]) -> dg.SensorDefinition:
    """`graph` and `versions` are those that Dagster has loaded."""
    workspace = graph.workspace

    @dg.sensor(name="follow_workspace", minimum_interval_seconds=3, default_status=dg.DefaultSensorStatus.RUNNING)
    def sensor(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Reloads after a parameter or code edit, and records what DVC did by itself. It starts no run."""
        state = file_state(graph)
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


def new_footage(graph: Graph, job: Any) -> dg.SensorDefinition:
    workspace = graph.workspace

    @dg.sensor(name="new_footage", job=job, minimum_interval_seconds=60, default_status=dg.DefaultSensorStatus.STOPPED)
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        """Runs everything when footage differs from what was extracted, and has stayed the same for one interval."""
        try:
            if is_busy(workspace):
                return dg.SkipReason("DVC is running a stage.")
            current, _ = sync(workspace)
            records = read_records(current, [name for name, stage in current.stages.items() if stage.footage])
        except InputError as error:
            return dg.SkipReason(str(error))
        listed = {
            path: dvc_hash(workspace.root / path)
            for r in records.values()
            for path in r.deps
            if path.startswith("inventory/")
        }
        if all(record.deps.get(path, value) == value for record in records.values() for path, value in listed.items()):
            return dg.SkipReason("No new footage.")
        state, settled = digest(listed), context.cursor == digest(listed)
        context.update_cursor(state)
        return (
            dg.RunRequest(run_key=state) if settled else dg.SkipReason("The footage changed, and may still be copying.")
        )

    return sensor
