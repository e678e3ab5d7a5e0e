"""Prints the stages whose assets Dagster shows as missing or unsynced, in the current workspace."""

from dagster._core.definitions.data_version import CachingStaleStatusResolver, StaleStatus
from dagster._core.loader import LoadingContextForTest

from assets.graph.graph import Graph
from assets.study.workspace import Workspace
from assets.versioning.staleness import read_records
from dagster_project.build import build_definitions
from dagster_project.instance import open_instance
from dagster_project.marks import save_marks
from dagster_project.mirror import mirror
from dagster_project.versions import key_of

if __name__ == "__main__":
    graph = Graph.of(Workspace.find())
    with open_instance(graph.workspace) as instance:
        records = read_records(graph)
        mirror(instance, graph, records)
        assets = build_definitions(graph, save_marks(graph, records)).resolve_asset_graph()
        judge = CachingStaleStatusResolver(instance, assets, LoadingContextForTest(instance))
        for name, stage in graph.stages.items():
            if any(judge.get_status(key_of(asset)) != StaleStatus.FRESH for asset in stage.outputs):
                print(name)
