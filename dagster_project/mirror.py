"""Tells Dagster what happened outside it: `dvc repro` or `dvc pull` in a shell, or new footage."""

from collections.abc import Mapping

import dagster as dg

from assets.graph import catalog
from assets.graph.graph import Graph
from assets.graph.stage import Asset, Stage
from assets.versioning.dvc_files import dvc_hash
from assets.versioning.staleness import Record
from dagster_project.checks import check_results, validated_datasets
from dagster_project.instance import is_running
from dagster_project.marks import save_marks
from dagster_project.metadata import output_metadata, source_metadata
from dagster_project.versions import DATA_VERSION, is_recorded, key_of, recorded_tags


def catch_up(
    instance: dg.DagsterInstance, graph: Graph, records: Mapping[str, Record], was_running: bool = False
) -> None:
    """Saves the marks, and mirrors the records unless a run is in progress, whose steps report their own assets.

    `was_running` says that one was when the records were read, so they may be out of date.
    """
    save_marks(graph, records)
    if not (was_running or is_running(instance, graph.workspace)):
        mirror(instance, graph, records)


def mirror(instance: dg.DagsterInstance, graph: Graph, records: Mapping[str, Record]) -> None:
    """Reports a materialisation for each asset whose version on disk is not the one that Dagster last saw."""
    workspace = graph.workspace
    assets = [*graph.sources(), *(asset for stage in graph.stages.values() for asset in stage.outputs)]
    latest = instance.get_latest_materialization_events([key_of(asset) for asset in assets])
    for asset in graph.sources():  # Dagster takes an external asset's version from materialisations, not observations.
        tags = {DATA_VERSION: dvc_hash(workspace.root / asset.paths[0])}
        if not is_recorded(latest.get(key_of(asset)), tags):
            about = source_metadata(workspace, asset)
            instance.report_runless_asset_event(
                dg.AssetMaterialization(key_of(asset), "Seen on disk", about, tags=tags)
            )
    for name, stage in graph.stages.items():
        record = records[name]
        for asset in stage.outputs if record.has_run and not record.lost_outs else ():
            tags = recorded_tags(stage, asset, record)
            if not is_recorded(latest.get(key_of(asset)), tags):
                _report(instance, graph, stage, asset, tags)


def _report(instance: dg.DagsterInstance, graph: Graph, stage: Stage, asset: Asset, tags: dict[str, str]) -> None:
    # Dagster counts an input as new unless it has a pointer too, though it never follows one here.
    pointers = {f"dagster/input_event_pointer/{parent.key}": "NULL" for parent in stage.inputs}
    about = output_metadata(graph.workspace, asset)
    instance.report_runless_asset_event(
        dg.AssetMaterialization(key_of(asset), "Made by DVC", about, tags=tags | pointers)
    )
    for dataset in validated_datasets(stage):
        if asset in catalog.data(dataset, "validation"):
            for result in check_results(dataset, graph.workspace.root / asset.paths[0]):
                instance.report_runless_asset_event(dg.AssetCheckEvaluation(**result))
