"""`operabench sheets` and `operabench release`."""

from pathlib import Path

from assets.study.workspace import Workspace
from assets.versioning.staleness import read_records
from assets.versioning.sync import sync
from operabench.commands.status import stale_stages
from operadata.common.errors import InputError
from operadata.publishing.release import write_release
from operadata.publishing.sheets import write_sheets


def sheets(dataset: str) -> None:
    workspace = _up_to_date(dataset, "extract")
    index = write_sheets(workspace.data(dataset), workspace.local / "sheets" / dataset)
    print(f"Contact sheets: {index}\nList what to leave out in {workspace.exclusions(dataset)}")


def release(dataset: str, folder: Path) -> None:
    print(write_release(_up_to_date(dataset, "audit").data(dataset), folder))


def _up_to_date(dataset: str, kind: str) -> Workspace:
    """Returns the workspace, after checking that the dataset is fresh. A stale one might hold an excluded clip."""
    graph, _ = sync(Workspace.find())
    stage = f"{kind}-{dataset}"
    if stage not in graph.stages:
        known = [other.args["dataset"] for other in graph.stages.values() if other.kind == kind]
        raise InputError(f"No dataset {dataset!r} is in use here. There are: {', '.join(known) or 'none'}.")
    if stale_stages(read_records(graph, graph.with_ancestors([stage]))):
        raise InputError(f"{dataset} is not up to date. First: operabench run {stage}")
    return graph.workspace
