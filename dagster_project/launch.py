"""Running stages through Dagster from the command line, in the instance that `operabench ui` shows."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import dagster as dg
from dagster._core.instance.ref import InstanceRef

from assets.graph.graph import Graph
from assets.study.workspace import Workspace
from assets.versioning.staleness import Record
from dagster_project.build import EVERYTHING, build_definitions
from dagster_project.mirror import mirror
from dagster_project.stages import SYNCED
from dagster_project.versions import key_of

# Capturing logs would take the terminal away from the stages' progress bars.
UNCAPTURED = {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"}


def dagster_home(workspace: Workspace) -> Path:
    home = workspace.local / "dagster"
    home.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(workspace.root / "dagster.yaml", home / "dagster.yaml")
    return home


def open_instance(workspace: Workspace) -> dg.DagsterInstance:
    reference = InstanceRef.from_dir(str(dagster_home(workspace)), overrides={"compute_logs": UNCAPTURED})
    return dg.DagsterInstance.from_ref(reference)


def launch(graph: Graph, records: Mapping[str, Record], names: Sequence[str]) -> list[str]:
    """Materialises these stages, and returns the messages of those that failed."""
    job = build_definitions(graph).resolve_job_def(EVERYTHING)
    with open_instance(graph.workspace) as instance:
        mirror(instance, graph, records)
        result = job.execute_in_process(
            {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}},
            instance=instance,
            asset_selection=[key_of(asset) for name in names for asset in graph.stages[name].outputs],
            tags={SYNCED: "true"},
            raise_on_error=False,
        )
    failures = [event.step_failure_data for event in result.get_step_failure_events()]
    messages = [f.user_failure_data.description if f.user_failure_data else f.error_display_string for f in failures]
    return [] if result.success else [str(message) for message in messages] or ["The run was stopped."]
