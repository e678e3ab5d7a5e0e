"""Runs stages through Dagster from the command line, in the instance that `operabench ui` shows."""

import multiprocessing
import os
import signal
import uuid
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress

import dagster as dg

# The public `execute_job` records no code location, and without one the page cannot re-execute a run.
from dagster._core.definitions.reconstruct import ReconstructableJob, ReconstructableRepository
from dagster._core.execution.api import create_execution_plan, execute_run
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteJobOrigin, RemoteRepositoryOrigin
from dagster._core.snap import snapshot_from_execution_plan

from assets.graph.graph import Graph
from assets.study.workspace import Workspace
from assets.versioning.staleness import Record
from dagster_project.build import EVERYTHING
from dagster_project.checks import check_specs
from dagster_project.instance import DEFINITIONS, FROM_TERMINAL, dagster_home, open_instance
from dagster_project.mirror import catch_up
from dagster_project.scheduling import PRELOAD, modules_to_preload
from dagster_project.stages import SYNCED
from dagster_project.versions import key_of
from operadata.common.exiting import when_parent_ends

RUN_CONFIG = {"loggers": {"console": {"config": {"log_level": "INFO"}}}}
POLL_S = 0.25


def launch(graph: Graph, records: Mapping[str, Record], names: Sequence[str]) -> Generator[dg.EventLogEntry | None]:
    """Materialises these stages. Yields the run's events as they happen, and None a few times a second.

    Ctrl-C, or a cancel on the page, stops the stages and then raises `KeyboardInterrupt`.
    """
    with open_instance(graph.workspace) as instance:
        catch_up(instance, graph, records)
        job = _job(graph, names)
        run = _create_run(instance, job)
        os.environ[PRELOAD] = " ".join(modules_to_preload(graph, names))
        worker = multiprocessing.get_context("fork").Process(target=_execute, args=(graph.workspace, job, run))
        worker.start()
        try:
            cursor, alive = None, True
            while alive:
                worker.join(POLL_S)
                alive, page = worker.is_alive(), instance.get_records_for_run(run.run_id, cursor)
                cursor = page.cursor
                for entry in (record.event_log_entry for record in page.records):
                    if entry.dagster_event_type == dg.DagsterEventType.RUN_CANCELING:
                        raise KeyboardInterrupt
                    yield entry
                yield None
        finally:
            if worker.is_alive():
                _cancel(instance, run.run_id, worker.pid or 0)
                worker.join()


def _job(graph: Graph, names: Sequence[str]) -> ReconstructableJob:
    stages = [graph.stages[name] for name in names]
    # Dagster imports from its working directory, where a user's `detectors.py` must not shadow ours.
    repository = ReconstructableRepository.for_module(DEFINITIONS, "defs", str(dagster_home(graph.workspace)))
    assets = {key_of(asset) for stage in stages for asset in stage.outputs}
    checks = {
        spec.key for stage in stages for of_splits in (True, False) for spec in check_specs(stage, of_splits=of_splits)
    }
    return repository.get_reconstructable_job(EVERYTHING).get_subset(
        asset_selection=assets, asset_check_selection=checks
    )


def _create_run(instance: dg.DagsterInstance, job: ReconstructableJob) -> dg.DagsterRun:
    run_id, definition = str(uuid.uuid4()), job.get_definition()
    location = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(DEFINITIONS), job.repository.get_definition().name)
    plan = create_execution_plan(definition, RUN_CONFIG, instance_ref=instance.get_ref())
    return instance.create_run(
        job_name=EVERYTHING,
        run_id=run_id,
        run_config=RUN_CONFIG,
        tags={SYNCED: run_id, FROM_TERMINAL: run_id},
        asset_selection=job.asset_selection,
        asset_check_selection=job.asset_check_selection,
        asset_graph=definition.asset_layer.asset_graph,
        step_keys_to_execute=plan.step_keys_to_execute,
        job_snapshot=definition.get_job_snapshot(),
        parent_job_snapshot=definition.get_parent_job_snapshot(),
        execution_plan_snapshot=snapshot_from_execution_plan(plan, definition.get_job_snapshot_id()),
        remote_job_origin=RemoteJobOrigin(location, EVERYTHING),
        job_code_origin=job.get_python_origin(),
        status=None,
        op_selection=None,
        resolved_op_selection=None,
        root_run_id=None,
        parent_run_id=None,
    )


def _execute(workspace: Workspace, job: ReconstructableJob, run: dg.DagsterRun) -> None:
    """Executes the run in a session of its own, where Ctrl-C does not reach. It is cancelled if the command dies."""
    os.setsid()
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123  The command prints from the event log.
        for stream in (1, 2):
            os.dup2(nowhere.fileno(), stream)
    with open_instance(workspace) as instance, suppress(KeyboardInterrupt):
        when_parent_ends(lambda: _cancel(instance, run.run_id, os.getpid()))
        execute_run(job, run, instance)


def _cancel(instance: dg.DagsterInstance, run_id: str, pid: int) -> None:
    run = instance.get_run_by_id(run_id)
    if run and not run.is_finished and run.status != dg.DagsterRunStatus.CANCELING:
        instance.report_run_canceling(run)
    os.kill(pid, signal.SIGINT)
