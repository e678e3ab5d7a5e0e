"""`operabench run`."""

import csv
import time
from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from assets.graph import Graph
from assets.preflight import check_stages
from assets.staleness import read_records
from assets.sync import sync
from assets.workspace import REPORT, Workspace
from operabench.commands.status import say_absent, stale_stages
from operadata.errors import InputError

SHOWN = {"protocol": "protocol", "dataset": "dataset", "recipe": "recipe"}
FIGURES = {"frame_auc": "frame AUC", "video_auc": "video AUC", "f1": "F1"}


def run(names: Sequence[str], dry_run: bool) -> None:
    started = time.monotonic()
    graph, _ = sync(Workspace.find(), download=True)
    if len(graph.stages) == 1 and not (dry_run and graph.study.datasets):
        raise InputError("The study has no dataset yet. Add one: operabench add NAME PATH")
    wanted = graph.with_ancestors(graph.select(names)) if names else list(graph.stages)
    records = read_records(graph)
    stale = [name for name in stale_stages(records) if name in wanted]
    work = [name for name in graph.with_descendants(stale) if name in wanted]
    check_stages(graph, stale)
    if dry_run:
        from operabench.commands.dry_run import rehearse

        rehearse(graph, work, stale)
    elif work:
        from dagster_project.launch import launch

        if failures := launch(graph, records, work):
            raise InputError("\n".join(failures))
        read_records(graph)  # So that the next command finds the verdicts remembered.
        print(f"Up to date after {time.monotonic() - started:.0f} s.")
    else:
        print("Everything is up to date.")
    say_absent(graph)
    if "report" in wanted and not dry_run:
        _show_benchmark(graph)


def _show_benchmark(graph: Graph) -> None:
    workspace = graph.workspace
    with workspace.table("benchmark", ".csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    rendered = any(row["footage"] == "rendered" for row in rows)
    table = Table(
        title="Benchmark", caption="Rendered footage: a check of the pipeline" if rendered else None, box=box.SIMPLE
    )
    for heading in SHOWN.values():
        table.add_column(heading, overflow="fold")
    for heading in FIGURES.values():
        table.add_column(heading, justify="right")
    for row in rows:
        table.add_row(
            *(row[key] for key in SHOWN),
            *(
                f"{float(row[key]):.3f}" if row[key] else "" if row["supervision"] == "shortcut probe" else "undefined"
                for key in FIGURES
            ),
        )
    Console(markup=False).print(table)
    for line in workspace.table("benchmark", ".md").read_text(encoding="utf-8").splitlines():
        if line.startswith(("- Shortcut", "- Not run", "- Of ")):
            print(line.removeprefix("- "))
    print(f"Tables: {workspace.table('benchmark', '').parent}\nReport: {workspace.root / REPORT}")
