"""One Dagster step per stage. The step has DVC do the work, and reports what DVC recorded."""

import time
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import dagster as dg

# Dagster skips everything downstream of an output that is not yielded. An output with this key is yielded, but is not
# logged as a materialisation. There is no public equivalent.
from dagster._core.definitions.source_asset import SYSTEM_METADATA_KEY_SOURCE_ASSET_OBSERVATION as NOT_MATERIALISED

from assets.graph import catalog
from assets.graph.graph import Graph
from assets.graph.stage import Asset, Stage
from assets.study.workspace import Workspace
from assets.versioning.fingerprints import SOURCE
from assets.versioning.handoff import StageFailed
from assets.versioning.reproduce import reproduce
from assets.versioning.staleness import Record
from assets.versioning.sync import sync, sync_weights
from dagster_project import metadata
from dagster_project.checks import check_results, check_specs, validated_datasets
from dagster_project.versions import DATA_VERSION, is_recorded, key_of, recorded_tags
from operadata.common.errors import InputError
from operadata.common.scratch import locked

SYNCED = "operabench/synced"
"""A tag that holds the id of the run for which the workspace was synced. A re-execution inherits it, with a new id."""
STARTED = "started"
"""The log message with which a step says that its stage is stale and has begun."""
SPLIT_CHECKS = "split_checks"
RETRY_CRASHES = dg.RetryPolicy(max_retries=1)

type Context = dg.AssetExecutionContext | dg.AssetCheckExecutionContext


def step_name(stage: Stage) -> str:
    return stage.name.replace("-", "_")


def source_spec(asset: Asset) -> dg.AssetSpec:
    return dg.AssetSpec(
        key_of(asset), description=asset.description, group_name=asset.group, metadata={"path": asset.paths[0]}
    )


def stage_assets(workspace: Workspace, stage: Stage, code_version: str, tags: Mapping[str, str]) -> dg.AssetsDefinition:
    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        source = dg.LocalFileCodeReference(file_path=str(SOURCE / f"assets/stages/{stage.kind}.py"), line_number=1)
        about = {
            "stage": stage.name,
            "dagster/code_references": dg.CodeReferencesMetadataValue(code_references=[source]),
        }
    specs = [
        dg.AssetSpec(
            key_of(asset),
            deps=[key_of(parent) for parent in stage.inputs],
            description=metadata.description(asset),
            group_name=asset.group,
            code_version=code_version,
            kinds={"dvc", *(["parquet"] if asset.schema else ["pytorch"] if stage.kind == "train" else [])},
            metadata=metadata.definition_metadata(asset) | about,
            skippable=True,
        )
        for asset in stage.outputs
    ]

    @dg.multi_asset(
        name=step_name(stage),
        specs=specs,
        check_specs=check_specs(stage, of_splits=False),
        can_subset=True,
        op_tags=tags,
        retry_policy=RETRY_CRASHES,
    )
    def materialise(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
        started = time.monotonic()
        try:
            record, ran = _bring_up_to_date(context, workspace, stage)
        except _ChecksFailed:
            yield from _results(context, workspace, stage, failed=True)
            raise
        seconds = {"seconds": round(time.monotonic() - started, 1)} if ran else {}
        yield from _materialisations(context, workspace, stage, record, seconds)
        yield from _results(context, workspace, stage, failed=False)

    return materialise


def split_checks(workspace: Workspace, stage: Stage, tags: Mapping[str, str]) -> dg.AssetChecksDefinition:
    """Dagster ties a step's checks to its own assets, so the checks of the splits need a step of their own."""

    @dg.multi_asset_check(
        name=SPLIT_CHECKS,
        specs=check_specs(stage, of_splits=True),
        can_subset=True,
        op_tags=tags,
        retry_policy=RETRY_CRASHES,
    )
    def check(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        try:
            _bring_up_to_date(context, workspace, stage)
        except _ChecksFailed:
            results = list(_results(context, workspace, stage, failed=True))
            yield from results
            # If only other checks failed, the stage's own step runs next and reports them.
            if any(not result.passed and result.severity == dg.AssetCheckSeverity.ERROR for result in results):
                raise
        else:
            yield from _results(context, workspace, stage, failed=False)

    return check


class _ChecksFailed(dg.Failure):
    """The validation stage ran its checks, and some failed."""


def _bring_up_to_date(context: Context, workspace: Workspace, stage: Stage) -> tuple[Record, bool]:
    """Returns the stage's record and whether it ran, or raises the `Failure` to show."""
    reports = [workspace.checks(dataset) for dataset in validated_datasets(stage)]
    for report in reports:
        report.unlink(missing_ok=True)
    try:
        graph = _synced_graph(context, workspace)
        if graph.stages.get(stage.name) != stage:
            raise InputError("params.yaml changed the graph after this run began. Start it again.")
        return reproduce(graph, stage.name, context.log.info, on_start=lambda: context.log.info(STARTED))
    except InputError as error:
        failure = _ChecksFailed if reports and all(report.exists() for report in reports) else dg.Failure
        raise failure(f"{stage.name}: {error}", allow_retries=False) from None
    except StageFailed as error:
        raise dg.Failure(f"{stage.name} crashed. Its output ended with:\n{error}") from None


def _synced_graph(context: Context, workspace: Workspace) -> Graph:
    """The first step of a run syncs the workspace, unless the run's launcher has done so."""
    with locked(workspace.local / "sync.lock"):
        run = context.instance.get_run_by_id(context.run.run_id)
        assert run
        if run.tags.get(SYNCED) == run.run_id:
            return Graph.of(workspace)
        graph, _ = sync(workspace, download=True)
        steps = {node.name for node in context.job_def.nodes}
        sync_weights(graph, [name for name, stage in graph.stages.items() if step_name(stage) in steps])
        context.instance.add_run_tags(run.run_id, {SYNCED: run.run_id})
        return graph


def _materialisations(
    context: dg.AssetExecutionContext, workspace: Workspace, stage: Stage, record: Record, timing: dict[str, Any]
) -> Iterator[dg.MaterializeResult]:
    """`timing` is empty if the stage did not run. Then only a version that Dagster has not seen is logged."""
    assets = [asset for asset in stage.outputs if key_of(asset) in context.selected_asset_keys]
    latest = context.instance.get_latest_materialization_events([key_of(asset) for asset in assets])
    for asset in assets:
        tags = recorded_tags(stage, asset, record)
        is_new = timing or not is_recorded(latest.get(key_of(asset)), tags)
        about = metadata.output_metadata(workspace, asset) | timing if is_new else {NOT_MATERIALISED: True}
        yield dg.MaterializeResult(
            asset_key=key_of(asset), data_version=dg.DataVersion(tags[DATA_VERSION]), tags=tags, metadata=about
        )


def _results(context: Context, workspace: Workspace, stage: Stage, failed: bool) -> Iterator[dg.AssetCheckResult]:
    """Yields the results of this step's checks. A validation that failed has no output, only a local report."""
    for dataset in validated_datasets(stage):
        report: Path = workspace.root / catalog.data(dataset, "validation")[0].paths[0]
        for result in check_results(dataset, workspace.checks(dataset) if failed else report):
            if dg.AssetCheckKey(result["asset_key"], result["check_name"]) in context.selected_asset_check_keys:
                yield dg.AssetCheckResult(**result)
