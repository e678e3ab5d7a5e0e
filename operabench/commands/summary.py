"""The benchmark table that `operabench run` prints when it ends."""

import csv

from rich import box
from rich.console import Console
from rich.table import Table

from assets.graph.graph import Graph
from assets.study.workspace import REPORT

SHOWN = {"protocol": "protocol", "dataset": "dataset", "recipe": "recipe"}
FIGURES = {"frame_auc": "frame AUC", "video_auc": "video AUC", "f1": "F1"}


def print_benchmark(graph: Graph) -> None:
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
