"""Writes a report of the runs that are scored so far, in a folder that DVC does not track."""

import os
import shutil
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from assets.graph.graph import Graph
from assets.study.workspace import Workspace
from operadata.layouts.listing import examples

PARTIAL = "results/partial"


def write_partial_report(graph: Graph, unfinished: Collection[str]) -> Graph:
    """Reports the runs whose score stage is not in `unfinished`. Returns the graph, pointed at that report's folder.

    The folder is laid out like a workspace and links to the real one's files, so the report stage works unchanged.
    """
    from assets.stages import report

    workspace, args = graph.workspace, graph.stages["report"].args
    partial = Workspace(workspace.root / PARTIAL)
    remove_partial_report(workspace)
    for folder in ("data", "models", "imports", "results/scores", "results/embeddings", "results/costs"):
        _link(partial.root / folder, workspace.root / folder)
    left_out = [run.name for run in args["runs"] if f"score-{run.name}" in unfinished]
    note = f"This report is partial. Not yet scored, or stale: {examples(left_out)}. {graph.study.note}"
    study = graph.study.model_copy(update={"note": note.strip(), "tracking": None})
    report.run(partial, study, **args | {"runs": [run for run in args["runs"] if run.name not in left_out]})
    return replace(graph, workspace=partial, study=study)


def remove_partial_report(workspace: Workspace) -> None:
    shutil.rmtree(workspace.root / PARTIAL, ignore_errors=True)


def _link(link: Path, target: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(os.path.relpath(target, link.parent))
