"""The workspace's Dagster instance, which `operabench run` and `operabench ui` share."""

from pathlib import Path

import dagster as dg
import psutil
import yaml

from assets.study.params_file import read_yaml
from assets.study.workspace import Workspace
from assets.versioning.staleness import is_busy
from operadata.common.files import write_text
from operadata.common.scratch import locked

DEFINITIONS = "dagster_project.definitions"
"""The module that Dagster loads, which is also the name of its code location."""
FROM_TERMINAL = "operabench/terminal_run"
"""The tag of a run that `operabench run` started. It holds the run's id, since a re-execution inherits tags."""
ACTIVE = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]


class RunLauncher(dg.DefaultRunLauncher):
    """Lets the page cancel a run that was started in a terminal, where `operabench run` watches its status."""

    def terminate(self, run_id: str) -> bool:
        run = self._instance.get_run_by_id(run_id)
        if not run or run.is_finished or run.tags.get(FROM_TERMINAL) != run_id:
            return super().terminate(run_id)
        self._instance.report_run_canceling(run)
        return True


def dagster_home(workspace: Workspace) -> Path:
    """Returns the instance's folder, after copying the workspace's `dagster.yaml` into it."""
    home = workspace.local / "dagster"
    ours = {"telemetry": {"enabled": False}, "run_launcher": {"module": __name__, "class": RunLauncher.__name__}}
    write_text(home / "dagster.yaml", yaml.safe_dump(ours | (read_yaml(workspace.root / "dagster.yaml") or {})))
    return home


def open_instance(workspace: Workspace) -> dg.DagsterInstance:
    home = dagster_home(workspace)
    with locked(home / "open.lock"):  # Two processes that create its databases at once would collide.
        return dg.DagsterInstance.from_config(str(home))


def is_running(instance: dg.DagsterInstance, workspace: Workspace) -> bool:
    """Returns whether a stage is running, or a run is between stages. A run whose process was killed is closed."""
    for run in instance.get_runs(dg.RunsFilter(statuses=ACTIVE)):
        pid = _worker_pid(instance, run)
        if pid is None or psutil.pid_exists(pid):
            return True
        instance.report_run_failed(run, "The run's process was killed.")
    return is_busy(workspace)


def _worker_pid(instance: dg.DagsterInstance, run: dg.DagsterRun) -> int | None:
    """Returns the process that executes the run, or None if it has not started."""
    started = instance.get_records_for_run(run.run_id, of_type=dg.DagsterEventType.RUN_START, limit=1).records
    event = started[0].event_log_entry.dagster_event if started else None
    return event.pid if event else None
