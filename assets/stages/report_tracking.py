"""Logs each run's parameters, curves, metrics and dataset versions to MLflow or TensorBoard, through Lightning."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import pandas as pd

from assets.study.parameters import Study
from assets.study.runs import present_roles
from assets.study.workspace import CURVES, Workspace
from assets.versioning.dvc_files import dvc_hash
from operadata.common.errors import InputError
from operadata.common.files import digest, sha256
from operadata.common.progress import say
from reports.scores.results import Results, RunFacts

EXPERIMENT, VERSION_TAG = "operabench", "operabench_version"


@dataclass(frozen=True)
class TrackedRun:
    name: str
    version: str
    """A hash of its parameters and scores. Each version is logged once."""
    parameters: dict[str, Any]
    metrics: dict[str, float]
    curves: dict[int, dict[str, float]]
    """The loss and validation AUC of each model, by epoch."""


def log_runs(workspace: Workspace, study: Study, results: Results, metrics: Mapping[str, Any]) -> None:
    """Logs the runs that have metrics and are not logged yet. `metrics` is the content of `metrics.json`."""
    assert study.tracking
    if not find_spec(study.tracking):
        raise InputError(f"`tracking` needs {study.tracking}. Install OperaBench with its extra `{study.tracking}`.")
    runs = [_describe(workspace, study, results, run, metrics[run.run]) for run in results.runs if run.run in metrics]
    logged, where = {"mlflow": _to_mlflow, "tensorboard": _to_tensorboard}[study.tracking](workspace, runs)
    say(f"{logged} new runs logged to {where}")


def _describe(
    workspace: Workspace, study: Study, results: Results, run: RunFacts, metrics: Mapping[str, Any]
) -> TrackedRun:
    datasets = {
        name: {table: dvc_hash(workspace.data(name) / f"{table}.parquet") for table in ("clips", "splits")}
        for name in present_roles(study, run.protocol, results.datasets)
    }
    parameters = {
        "recipe": (study.recipes.get(run.recipe) or study.imports[run.recipe]).model_dump(mode="json"),
        "protocol": study.protocols[run.protocol].model_dump(mode="json"),
        "datasets": datasets,
    }
    numbers = {
        f"test/{dataset}/{key}": value
        for dataset, own in metrics.items()
        for key, value in own.items()
        if not isinstance(value, str)
    }
    curves: dict[int, dict[str, float]] = {}
    if run.settings:  # Imported scores have no curves.
        rows = pd.read_csv(workspace.model(run.run) / CURVES).melt(["epoch", "model"]).dropna()
        for epoch, model, key, value in rows.itertuples(index=False):
            curves.setdefault(epoch, {})[f"{key}/{model}"] = value
    version = digest(run.run, parameters, sha256(workspace.scores(run.run)))[:12]
    return TrackedRun(run.run, version, parameters, numbers, curves)


def _to_tensorboard(workspace: Workspace, runs: Sequence[TrackedRun]) -> tuple[int, str]:
    from lightning.pytorch.loggers import TensorBoardLogger

    folder = workspace.local / "tensorboard"
    # The logger writes this file last.
    new = [run for run in runs if not (folder / run.name / run.version / TensorBoardLogger.NAME_HPARAMS_FILE).exists()]
    for run in new:
        logger = TensorBoardLogger(folder, run.name, run.version)
        logger.log_hyperparams(run.parameters, run.metrics)
        _log_curves(logger, run)
    return len(new), workspace.relative(folder)


def _to_mlflow(workspace: Workspace, runs: Sequence[TrackedRun]) -> tuple[int, str]:
    from lightning.pytorch.loggers import MLFlowLogger
    from mlflow import MlflowClient, MlflowException

    database, server = workspace.local / "mlflow.db", os.environ.get("MLFLOW_TRACKING_URI")
    address, artifacts = (server, None) if server else (f"sqlite:///{database}", str(workspace.local / "mlflow"))
    where, logged = "MLFLOW_TRACKING_URI" if server else workspace.relative(database), 0
    try:
        client = MlflowClient(address)
        found = client.get_experiment_by_name(EXPERIMENT)
        experiment = found.experiment_id if found else client.create_experiment(EXPERIMENT, artifacts)
        for run in runs:
            if not client.search_runs([experiment], f"tags.{VERSION_TAG} = '{run.version}' and status = 'FINISHED'"):
                logger = MLFlowLogger(EXPERIMENT, run.name, address, {VERSION_TAG: run.version})
                logger.log_hyperparams(run.parameters)
                logger.log_metrics(run.metrics)
                _log_curves(logger, run)
                logged += 1
    except MlflowException as error:
        raise InputError(f"MLflow could not log to {where}: {error}") from error
    return logged, where


def _log_curves(logger: Any, run: TrackedRun) -> None:
    """Logs the curves, and then marks the run as finished."""
    for epoch, values in sorted(run.curves.items()):
        logger.log_metrics(values, epoch)
    logger.finalize("success")
