"""A study's graph as Dagster definitions."""

import dagster as dg

from assets.graph import Graph
from dagster_project.sensors import follow_workspace
from dagster_project.stages import source_spec, stage_assets
from dagster_project.versions import code_versions

EVERYTHING = "everything"


def build_definitions(graph: Graph) -> dg.Definitions:
    versions = code_versions(graph)
    stages = [stage_assets(graph.workspace, stage, versions[name]) for name, stage in graph.stages.items()]
    return dg.Definitions(
        assets=[*map(source_spec, graph.sources()), *stages],
        jobs=[dg.define_asset_job(EVERYTHING, description="Brings every stage up to date.")],
        sensors=[follow_workspace(graph, versions)],
        # One stage at a time: each uses all the cores.
        executor=dg.in_process_executor,
    )
