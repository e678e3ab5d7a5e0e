"""Builds the Dagster definitions of a study."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from assets.graph.graph import Graph
from dagster_project.marks import Marks
from dagster_project.scheduling import schedule
from dagster_project.sensors import follow_workspace, new_footage
from dagster_project.stages import source_spec, split_checks, stage_assets
from dagster_project.versions import code_versions, key_of

EVERYTHING = "everything"
DATASET_KINDS = ("extract", "recompress", "audit")


def build_definitions(graph: Graph, marks: Marks | None = None) -> dg.Definitions:
    workspace, versions = graph.workspace, code_versions(graph, marks or {})
    executor, tags = schedule(graph)
    stages = [stage_assets(workspace, stage, versions[name], tags[name]) for name, stage in graph.stages.items()]
    everything = dg.define_asset_job(EVERYTHING, description="Brings every stage up to date.")
    return dg.Definitions(
        assets=[*map(source_spec, graph.sources()), *stages],
        asset_checks=[split_checks(workspace, s, tags[s.name]) for s in graph.stages.values() if s.kind == "validate"],
        jobs=[
            *_job(graph, "datasets", "Rebuilds the datasets, with their splits and audits.", DATASET_KINDS),
            *_job(graph, "training", "Trains every model, after the datasets that it needs.", ("train",)),
            everything,
        ],
        sensors=[follow_workspace(workspace, versions), new_footage(workspace, everything)],
        executor=executor,
    )


def _job(graph: Graph, name: str, description: str, kinds: tuple[str, ...]) -> Iterator[Any]:
    """Yields a job for the stages of these kinds and their ancestors, if there are any."""
    if stages := graph.with_ancestors([stage.name for stage in graph.stages.values() if stage.kind in kinds]):
        keys = [key_of(asset) for stage in stages for asset in graph.stages[stage].outputs]
        yield dg.define_asset_job(name, dg.AssetSelection.assets(*keys), description=description)
