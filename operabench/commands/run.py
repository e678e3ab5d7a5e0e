"""`operabench run`."""

import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import closing

from assets.graph.graph import Graph
from assets.study.workspace import Workspace
from assets.versioning.preflight import check_stages, require_weights
from assets.versioning.staleness import Record, read_records
from assets.versioning.sync import sync, sync_weights
from detectors.recipes.pretrained import Pretrained
from operabench.commands.partial_report import remove_partial_report, write_partial_report
from operabench.commands.status import missing_detectors, print_absent_datasets, stale_stages
from operabench.commands.summary import print_benchmark
from operadata.common.errors import InputError


def run(names: Sequence[str], dry_run: bool, only: Sequence[str] = ()) -> None:
    started = time.monotonic()
    graph, _ = sync(Workspace.find(), download=True)
    if len(graph.stages) == 1 and not (dry_run and graph.study.datasets):
        raise InputError("The study has no dataset yet. Add one: operabench add NAME PATH")
    records = read_records(graph)
    unfinished = graph.with_descendants(stale_stages(records))
    if only:
        names = _stages_for_recipes(graph, only, unfinished)
    wanted = graph.with_ancestors(graph.select(names)) if names else list(graph.stages)
    stale = [name for name in stale_stages(records) if name in wanted]
    work = [name for name in graph.with_descendants(stale) if name in wanted]
    _require_detectors(graph, work)
    check_stages(graph, stale)
    if work:
        from assets.planning.feasibility import refuse_impossible

        refuse_impossible(graph, work)
    if dry_run:
        from operabench.commands.dry_run import print_plan

        print_plan(graph, work, stale)
    elif work:
        require_weights(sync_weights(graph, work))
        _execute(graph, records, work)
        print(f"Up to date after {time.monotonic() - started:.0f} s.")
    else:
        print("Everything is up to date.")
    print_absent_datasets(graph)
    if "report" in wanted and not dry_run:
        remove_partial_report(graph.workspace)
        print_benchmark(graph)
    elif only and not dry_run:
        print_benchmark(write_partial_report(graph, graph.with_descendants(stale_stages(read_records(graph)))))


def _require_detectors(graph: Graph, work: Sequence[str]) -> None:
    """Raises `InputError` if a plug-in, a detector's file or a pretrained model that these stages need is missing."""
    stages = [graph.stages[name] for name in work if graph.stages[name].detector]
    missing = missing_detectors(graph, (stage.args["run"].recipe for stage in stages))
    for recipe in (graph.recipe_of(stage) for stage in stages if stage.kind == "train"):
        if isinstance(recipe, Pretrained) and recipe.missing_model:
            missing.append(recipe.missing_model)
    if missing:
        raise InputError("\n".join(dict.fromkeys(missing)))


def _stages_for_recipes(graph: Graph, recipes: Sequence[str], unfinished: Sequence[str]) -> list[str]:
    """Returns the stages that score these recipes and that any report needs.

    The report stage is among them only if no other run is unfinished.
    """
    scoring = {name: stage.args["run"].recipe for name, stage in graph.stages.items() if stage.kind == "score"}
    for recipe in recipes:
        if recipe not in scoring.values():
            known = ", ".join(dict.fromkeys(scoring.values()))
            raise InputError(f"No run with a dataset to train on has the recipe {recipe!r}. These do: {known}.")
    others = [name for name, recipe in scoring.items() if recipe not in recipes]
    if set(others).isdisjoint(unfinished):
        return ["report"]
    return [name for name in graph.parents()["report"] if graph.stages[name].kind != "train" and name not in others]


def _execute(graph: Graph, records: Mapping[str, Record], work: Sequence[str]) -> None:
    from assets.planning.costs import expected_seconds
    from dagster_project.launch import launch
    from dagster_project.stages import SPLIT_CHECKS, step_name
    from operabench.commands.run_progress import follow_run

    steps = {step_name(graph.stages[name]): name for name in work} | {SPLIT_CHECKS: "validate"}
    try:
        with closing(launch(graph, records, work)) as events:
            failures = follow_run(events, steps, expected_seconds(graph, work))
    except KeyboardInterrupt:
        print("Stopped. The next run resumes from here.", file=sys.stderr)
        raise
    if failures:
        raise InputError("\n".join(failures))
    read_records(graph)  # This saves DVC's answers, so that the next command is quick.
