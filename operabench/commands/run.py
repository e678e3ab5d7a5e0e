"""`operabench run`."""

import time
from collections.abc import Sequence

from assets.study.workspace import Workspace
from assets.versioning.preflight import check_stages
from assets.versioning.staleness import read_records
from assets.versioning.sync import sync
from operabench.commands.status import say_absent, stale_stages
from operabench.commands.summary import print_benchmark
from operadata.common.errors import InputError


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
        from operabench.commands.dry_run import print_plan

        print_plan(graph, work, stale)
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
        print_benchmark(graph)
