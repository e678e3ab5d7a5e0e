"""`operabench status`."""

from collections.abc import Iterable, Mapping

from assets.graph.graph import Graph
from assets.study.footage import recorded_inventory
from assets.study.workspace import Workspace
from assets.versioning.staleness import Record, read_records
from assets.versioning.sync import sync

MAX_REASONS = 3


def status() -> None:
    graph, _ = sync(Workspace.find())
    records = read_records(graph)
    stale = stale_stages(records)
    for name in stale:
        reasons = records[name].reasons
        more = f"; and {len(reasons) - MAX_REASONS} more" if len(reasons) > MAX_REASONS else ""
        print(f"{name}: {'; '.join(reasons[:MAX_REASONS])}{more}")
    if waiting := [name for name in graph.with_descendants(stale) if name not in stale]:
        print(f"These rerun if their inputs then change: {', '.join(waiting)}")
    if not stale:
        print("Everything is up to date.")
    for line in missing_detectors(graph, graph.study.recipes):
        print(line)
    print_absent_datasets(graph)


def stale_stages(records: Mapping[str, Record]) -> list[str]:
    return [name for name, record in records.items() if record.reasons]


def missing_detectors(graph: Graph, names: Iterable[str]) -> list[str]:
    """Returns a line for each of these recipes whose plug-in or Python file is missing."""
    recipes = {name: graph.study.recipes[name] for name in names}
    return [f"recipes.{name}: {recipe.missing}." for name, recipe in recipes.items() if recipe.missing]


def print_absent_datasets(graph: Graph) -> None:
    workspace = graph.workspace
    elsewhere = [
        name for name, dataset in graph.study.datasets.items() if not (dataset.render or workspace.location(name))
    ]
    if unchecked := [name for name in elsewhere if workspace.inventory(name).exists()]:
        print(f"Footage not on this machine, so taken as unchanged: {', '.join(unchecked)}")
    for name in graph.study.datasets:
        if workspace.location(name) and (others := recorded_inventory(workspace, name).elsewhere):
            print(f"Clips of {name} not on this machine, so taken as unchanged: {len(others):,}")
    if absent := [name for name in elsewhere if name not in unchecked]:
        print(f"Datasets not added yet: {', '.join(absent)}")
