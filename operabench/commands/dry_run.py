"""`operabench run --dry-run`: lists the stages that would run, and estimates their time and disk space."""

import shutil
from collections.abc import Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from assets.graph.graph import Graph
from assets.graph.stage import Stage
from assets.planning.costs import Cost, Estimator
from assets.planning.counts import count_scoring, count_training
from assets.planning.probe import measure_machine
from assets.planning.queueing import queueing
from assets.planning.simulation import simulate
from assets.study.runs import Run, plan_runs
from assets.study.tools import generator_hash
from assets.versioning.preflight import download_weights, require_weights
from detectors.weights import weights_hash
from operadata.common.errors import InputError
from operadata.forgers.registry import is_external


def print_plan(graph: Graph, work: Sequence[str], stale: Sequence[str]) -> None:
    """`work` names the stages that may run, and `stale` those of them that certainly will."""
    study, everything = graph.study, plan_runs(graph.study, graph.study.datasets)
    runs = [graph.stages[name].args["run"] for name in work if graph.stages[name].kind == "train"]
    waiting = [run for run in everything if run.training and f"train-{run.name}" not in graph.stages]
    missing = _check_models(graph, [*runs, *waiting]) if runs or waiting else {}
    failed = [f"{weights}: {why}" for weights, why in missing.items()]
    for line in [*failed, *_absent_files(graph, [*runs, *waiting]), *_absent_generators(graph)]:
        print(f"Missing: {line}")
    needed = {study.recipes[run.recipe].weights for run in runs}
    require_weights({weights: error for weights, error in missing.items() if weights in needed})

    measure_machine(graph, work)
    estimator = Estimator.here(graph)
    for name in work:
        print(f"{name}{_amount(estimator, graph.stages[name])}{'' if name in stale else ' (if its inputs change)'}")
    trainings = sum(len(run.members(study)) for run in runs)
    print(f"{len(work)} of {len(graph.stages)} stages would run, with {trainings} trainings.")
    if waiting:
        total = sum(len(run.members(study)) for run in everything if run.training)
        print(f"With all its datasets, the study has {total} trainings. {len(waiting)} runs wait for a dataset.")
    if work:
        _print_estimate(estimator, {name: estimator.cost(name) for name in work})


def _print_estimate(estimator: Estimator, costs: Mapping[str, Cost]) -> None:
    graph, machine = estimator.graph, estimator.machine
    columns = (Column(name, justify="right") for name in ("stages", "work", "disk"))
    table = Table("kind", *columns, title="Estimate", box=box.SIMPLE_HEAD)
    kinds = {name: graph.stages[name].kind for name in costs}
    for kind in (*dict.fromkeys(kinds.values()), "all"):
        own = [cost for name, cost in costs.items() if kind in (kinds[name], "all")]
        seconds, gigabytes = sum(cost.seconds for cost in own), sum(cost.disk_bytes for cost in own) / 1e9
        table.add_row(kind, str(len(own)), duration(seconds), f"{gigabytes:,.2f} GB")
    Console().print(table)

    timeline = simulate(costs, graph.parents(), machine, queueing(graph, machine.cores, machine.slots))
    free = shutil.disk_usage(graph.workspace.root).free / 1e9
    print(f"Estimated time on this machine: {duration(timeline.seconds)}.", end=" ")
    print(f"Cores: {machine.cores}. GPUs: {machine.gpus}. Models at once: {machine.slots}. Free disk: {free:,.0f} GB.")
    print("`work` is the time if clips and models ran one at a time, with no cached result and no early stopping.")
    if assumed := sum(not cost.measured for cost in costs.values()):
        print(f"The speed of {assumed} of the stages is assumed, not measured. Another dry run may measure more.")
    if graph.study.compute.ray_address:
        print("The cluster was not measured. Divide `work` by its cores for clips, and by its GPUs for models.")


def duration(seconds: float) -> str:
    """Returns a time in the unit that suits it, such as `40 s`, `12 min` or `3.5 h`."""
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} h"


def _check_models(graph: Graph, runs: Sequence[Run]) -> dict[str, InputError]:
    """Checks the device, and downloads the runs' pretrained weights. Returns the failures, by weights."""
    from detectors.engine.devices import choose_device

    if not graph.study.compute.ray_address:
        print(f"Device: {choose_device(graph.study.compute.device)}")
    return download_weights(graph, [run.recipe for run in runs if "start_from" not in run.parents])


def _absent_files(graph: Graph, runs: Sequence[Run]) -> list[str]:
    """Returns a message for each of the user's own weight files that these runs need and that is not here."""
    root, cache = graph.workspace.root, graph.workspace.cache("weights")
    recipes = (graph.study.recipes[run.recipe] for run in runs)
    absent = (recipe for recipe in recipes if recipe.weights_file and not weights_hash(recipe, root, cache))
    return sorted({f"{recipe.weights}: {recipe.weights_file} is not on this machine" for recipe in absent})


def _absent_generators(graph: Graph) -> list[str]:
    missing = []
    for name in {
        forger for dataset in graph.study.datasets.values() for forger in dataset.forge if is_external(forger)
    }:
        try:
            generator_hash(graph.workspace, graph.study, name)
        except InputError as error:
            missing.append(str(error))
    return sorted(missing)


def _amount(estimator: Estimator, stage: Stage) -> str:
    study, sizes = estimator.graph.study, estimator.sizes
    if stage.kind in ("forge", "extract"):
        return f": {sizes[stage.args['dataset']].clips:,.0f} clips"
    if stage.kind == "train":
        each = f"{count_training(study, sizes, stage.args['run']).updates:,} updates"
    elif stage.kind == "score":
        each = f"{count_scoring(study, sizes, **stage.args).crops:,.0f} crops"
    else:
        return ""
    return f": {len(stage.args['run'].members(study))} × about {each}"
