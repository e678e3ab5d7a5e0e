"""`operabench run --dry-run`."""

from collections.abc import Sequence

from assets.graph.graph import Graph
from assets.graph.stage import Stage
from assets.study.footage import generator_hash
from assets.study.runs import Run, plan_runs
from assets.versioning.preflight import download_weights, require_weights
from operadata.clips import REAL
from operadata.common.errors import InputError
from operadata.forgers.registry import FORGERS
from operadata.layouts.inventory import read_inventory


def print_plan(graph: Graph, work: Sequence[str], stale: Sequence[str]) -> None:
    for name in work:
        print(f"{name}{_amount(graph, graph.stages[name])}{'' if name in stale else ' (if its inputs change)'}")
    study, everything = graph.study, plan_runs(graph.study, graph.study.datasets)
    runs = [graph.stages[name].args["run"] for name in work if graph.stages[name].kind == "train"]
    waiting = [run for run in everything if run.training and f"train-{run.name}" not in graph.stages]
    missing = _check_models(graph, [*runs, *waiting]) if runs or waiting else {}
    trainings = sum(len(run.members(study)) for run in runs)
    print(f"{len(work)} of {len(graph.stages)} stages would run, with {trainings} trainings.")
    if waiting:
        total = sum(len(run.members(study)) for run in everything if run.training)
        print(f"With all its datasets, the study has {total} trainings. {len(waiting)} runs wait for a dataset.")
    for line in [*(f"{weights}: {why}" for weights, why in missing.items()), *_absent_generators(graph)]:
        print(f"Missing: {line}")
    needed = {study.recipes[run.recipe].weights for run in runs}
    require_weights({weights: error for weights, error in missing.items() if weights in needed})


def _check_models(graph: Graph, runs: Sequence[Run]) -> dict[str, InputError]:
    """Checks the device, and downloads the runs' pretrained weights. Returns the failures, by weights."""
    from detectors.engine.devices import choose_device

    if not graph.study.compute.ray_address:
        print(f"Device: {choose_device(graph.study.compute.device)}")
    return download_weights(graph, [run.recipe for run in runs if "start_from" not in run.parents])


def _absent_generators(graph: Graph) -> list[str]:
    missing = []
    for name in {
        forger for dataset in graph.study.datasets.values() for forger in dataset.forge if FORGERS[forger].external
    }:
        try:
            generator_hash(graph.workspace, graph.study, name)
        except InputError as error:
            missing.append(str(error))
    return sorted(missing)


def _amount(graph: Graph, stage: Stage) -> str:
    study = graph.study
    if stage.kind == "train":
        run = stage.args["run"]
        return f": {len(run.members(study))} × {study.recipes[run.recipe].epochs} epochs"
    if stage.kind in ("forge", "extract"):
        dataset = study.datasets[stage.args["dataset"]]
        if dataset.render:
            labels = [REAL] * dataset.render.identities
        else:
            labels = [
                c.label for c in read_inventory(graph.workspace.inventory(stage.args["dataset"])) if not c.problem
            ]
        return f": {len(labels) + labels.count(REAL) * len(dataset.forge)} clips"
    return ""
