"""One Dagster operation per stage. It has DVC do the work, and reports what DVC recorded."""

import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import dagster as dg

from assets.graph.graph import Graph
from assets.graph.stage import Asset, Stage
from assets.study.workspace import Workspace
from assets.versioning.fingerprints import SOURCE
from assets.versioning.reproduce import reproduce
from assets.versioning.staleness import read_records
from assets.versioning.sync import sync
from dagster_project import metadata
from dagster_project.versions import DATA_VERSION, key_of, recorded_tags
from operadata.common.errors import InputError

SYNCED = "operabench/synced"
"""A run's tag: its launcher has just synced, so that no step need look at the footage again."""


def source_spec(asset: Asset) -> dg.AssetSpec:
    return dg.AssetSpec(
        key_of(asset), description=asset.description, group_name=asset.group, metadata={"path": asset.paths[0]}
    )


def stage_assets(workspace: Workspace, stage: Stage, code_version: str) -> dg.AssetsDefinition:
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
    checks = [spec for asset in stage.outputs for spec in metadata.check_specs(asset)]

    @dg.multi_asset(name=stage.name.replace("-", "_"), specs=specs, check_specs=checks, can_subset=True)
    def materialise(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
        try:
            yield from _materialise(context, workspace, stage)
        except InputError as error:
            raise dg.Failure(f"{stage.name}: {error}", allow_retries=False) from None

    return materialise


def _materialise(
    context: dg.AssetExecutionContext, workspace: Workspace, stage: Stage
) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
    graph = Graph.of(workspace) if SYNCED in context.run.tags else sync(workspace, download=True)[0]
    if graph.stages.get(stage.name) != stage:
        raise InputError("params.yaml changed the graph after this run began. Start it again.")
    validations = [asset for asset in stage.outputs if metadata.is_validation(asset)]
    attempts = {asset: workspace.checks(asset.key.split("/")[1]) for asset in validations}
    for report in attempts.values():
        report.unlink(missing_ok=True)
    started = time.monotonic()
    try:
        ran = reproduce(graph, stage.name, _heading(context, stage))
    except InputError:
        yield from _checks(context, {asset: report for asset, report in attempts.items() if report.exists()})
        raise
    seconds = round(time.monotonic() - started, 1)
    record = read_records(graph, [stage.name])[stage.name]
    for asset in stage.outputs:
        if key_of(asset) in context.selected_asset_keys:
            tags = recorded_tags(stage, asset, record)
            yield dg.MaterializeResult(
                asset_key=key_of(asset),
                data_version=dg.DataVersion(tags[DATA_VERSION]),
                tags=tags,
                metadata=metadata.output_metadata(workspace, asset) | {"ran": ran, "seconds": seconds},
            )
    yield from _checks(context, {asset: workspace.root / asset.paths[0] for asset in validations})


def _heading(context: dg.AssetExecutionContext, stage: Stage) -> str:
    begun = context.instance.all_logs(context.run.run_id, dg.DagsterEventType.STEP_START)
    return f"[{len(begun)}/{len(context.job_def.nodes)}] {stage.name}"


def _checks(context: dg.AssetExecutionContext, reports: dict[Asset, Path]) -> Iterator[dg.AssetCheckResult]:
    for asset, report in reports.items():
        for result in metadata.check_results(asset, report):
            if dg.AssetCheckKey(result["asset_key"], result["check_name"]) in context.selected_asset_check_keys:
                yield dg.AssetCheckResult(**result)
