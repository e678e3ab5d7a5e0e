"""Telling Dagster what happened without it: a shell's `dvc repro` or `dvc pull`, new footage, a deleted output."""

from collections.abc import Mapping

import dagster as dg

from assets.graph.graph import Graph
from assets.versioning.staleness import Record
from dagster_project import metadata
from dagster_project.versions import DATA_VERSION, dvc_hash, key_of, recorded_tags


def mirror(instance: dg.DagsterInstance, graph: Graph, records: Mapping[str, Record]) -> None:
    """Afterwards, the assets that Dagster calls missing or unsynced are those of the stages that DVC calls stale."""
    root = graph.workspace.root
    assets = [*graph.sources(), *(asset for stage in graph.stages.values() for asset in stage.outputs)]
    events = instance.get_latest_materialization_events([key_of(asset) for asset in assets])
    latest = {key: event.asset_materialization for key, event in events.items() if event}
    for asset in graph.sources():  # Dagster takes an external asset's version from materialisations, not observations.
        tags, known = {DATA_VERSION: dvc_hash(root / asset.paths[0])}, latest.get(key_of(asset))
        if not known or known.tags != tags:
            instance.report_runless_asset_event(dg.AssetMaterialization(key_of(asset), "Seen on disk", tags=tags))
    for name, stage in graph.stages.items():
        record = records[name]
        for asset in stage.outputs:
            known = latest.get(key_of(asset))
            if not record.has_run or set(asset.paths) & set(record.lost_outs):
                if known:  # Dagster has no event for an output that is gone. The runs that made it stay on record.
                    instance.wipe_assets([key_of(asset)])
                continue
            tags = recorded_tags(stage, asset, record)
            if known and tags.items() <= (known.tags or {}).items() and _inputs(known.tags or {}) == _inputs(tags):
                continue
            # Dagster counts an input as new unless it has a pointer too, though it never follows one here.
            tags |= {f"dagster/input_event_pointer/{parent.key}": "NULL" for parent in stage.inputs}
            about = metadata.output_metadata(graph.workspace, asset)
            instance.report_runless_asset_event(dg.AssetMaterialization(key_of(asset), "Made by DVC", about, tags=tags))
            if metadata.is_validation(asset):
                for result in metadata.check_results(asset, root / asset.paths[0]):
                    instance.report_runless_asset_event(dg.AssetCheckEvaluation(**result))


def _inputs(tags: Mapping[str, str]) -> set[str]:
    return {tag for tag in tags if tag.startswith("dagster/input_data_version/")}
