"""Prints the ranking of the detectors when `operabench run` ends."""

import csv
import re
from collections.abc import Mapping, Sequence
from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Table

from assets.graph.graph import Graph
from assets.study.workspace import REPORT

FIGURES = {"video_balanced_accuracy": "balanced\naccuracy", "video_fpr": "false-positive\nrate", "video_auc": "AUC"}
type Row = Mapping[str, str]


def print_benchmark(graph: Graph) -> None:
    workspace, console = graph.workspace, Console(markup=False, highlight=False, emoji=False)
    with workspace.table("ranking", ".csv").open(encoding="utf-8", newline="") as file:
        for (protocol, dataset), rows in groupby(csv.DictReader(file), lambda row: (row["protocol"], row["dataset"])):
            console.print(f"\nBenchmark on the test videos of {dataset}, protocol {protocol}", style="bold")
            _print_ranking(console, list(rows))
    print(f"\n{graph.study.note}" if graph.study.note else "")
    # The Markdown file quotes each warning on a line of its own.
    for warning in re.findall(r"^> (.*)", workspace.table("ranking", ".md").read_text(encoding="utf-8"), re.MULTILINE):
        console.print(re.sub(r"\\(.)", r"\1", warning), style="yellow", soft_wrap=True)
    print(f"Tables: {workspace.table('ranking', '').parent}\nReport: {workspace.root / REPORT}")


def _print_ranking(console: Console, rows: Sequence[Row]) -> None:
    """Prints one dataset's rows. Warnings that all runs share go above them, and a star marks a run with others."""
    runs = [row for row in rows if row["supervision"] != "shortcut probe"]
    shared = [label for label in _warnings(runs[0]) if all(label in _warnings(run) for run in runs)]
    if shared:
        console.print(f"Warning: {'; '.join(shared)}", style="yellow")
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column("recipe", overflow="fold")
    for heading in (*FIGURES.values(), "95% interval"):
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column("")
    for row in rows:
        figures = [f"{float(row[key]):.3f}" if row[key] else "-" for key in FIGURES]
        interval = (
            f"{float(row['video_auc_low']):.2f} to {float(row['video_auc_high']):.2f}" if row["video_auc_low"] else ""
        )
        standing = row["standing"] if len(runs) > 1 else ""
        has_own_warning = set(_warnings(row)) - set(shared)
        table.add_row(row["recipe"] + (" *" if has_own_warning else ""), *figures, interval, standing)
    console.print(table)
    if any(set(_warnings(run)) - set(shared) for run in runs):
        console.print("* has a warning below", style="yellow")


def _warnings(row: Row) -> list[str]:
    return row["warnings"].split("; ") if row["warnings"] else []
