"""`operabench run --dry-run`."""

from collections.abc import Sequence

from assets.graph.graph import Graph
from assets.graph.stage import Stage
from assets.study.footage import generator_hash
from assets.study.parameters import Study
from assets.study.runs import Run, plan_runs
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
    missing = _check_models(study, [*runs, *waiting]) if runs or waiting else {}
    trainings = sum(len(run.members(study)) for run in runs)
    print(f"{len(work)} of {len(graph.stages)} stages would run, with {trainings} trainings.")
    if waiting:
        total = sum(len(run.members(study)) for run in everything if run.training)
        print(f"With all its datasets, the study has {total} trainings. {len(waiting)} runs wait for a dataset.")
    for line in [*(f"{weights}: {why}" for weights, why in missing.items()), *_absent_generators(graph)]:
        print(f"Missing: {line}")
    needed = {study.recipes[run.recipe].weights for run in runs}
    if fatal := [weights for weights in missing if weights in needed and weights.startswith("timm/")]:
        raise InputError(f"The run would stop for want of {', '.join(fatal)}.")


def _check_models(study: Study, runs: Sequence[Run]) -> dict[str, str]:
    """The weights that cannot be had, each with the reason."""
    from detectors.base import implementation
    from detectors.engine.devices import choose_device

    if not study.compute.ray_address:
        print(f"Device: {choose_device(study.compute.device)}")
    recipes = [study.recipes[run.recipe] for run in runs if "start_from" not in run.parents]
    missing = {}
    for weights, recipe in {recipe.weights: recipe for recipe in recipes if recipe.weights}.items():
        try:
            if weights.startswith("timm/"):
                _reach(weights)
            else:
                implementation(recipe).require(recipe)
            print(f"Weights: {weights} can be had")
        except InputError as error:
            missing[weights] = str(error)
    return missing


def _reach(weights: str) -> None:
    import timm
    from huggingface_hub import hf_hub_download

    config = timm.models.get_pretrained_cfg(weights.removeprefix("timm/"))
    if not (config and config.has_weights):
        raise InputError("timm has no such weights")
    try:
        hf_hub_download(config.hf_hub_id or weights, "config.json")
    except Exception as error:  # The hub's and the network's errors share no narrower base.
        raise InputError(f"Hugging Face does not give them ({type(error).__name__})") from error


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
