"""`operabench run --dry-run`."""

from collections.abc import Sequence

from assets.graph import Graph
from assets.stage import Stage
from operadata.clips import REAL
from operadata.inventory import read_inventory


def rehearse(graph: Graph, work: Sequence[str], stale: Sequence[str]) -> None:
    for name in work:
        print(f"{name}{_amount(graph, graph.stages[name])}{'' if name in stale else ' (if its inputs change)'}")
    runs = [graph.stages[name].args["run"] for name in work if graph.stages[name].kind == "train"]
    if runs:
        from detectors.base import build
        from detectors.hardware import choose_device

        device = choose_device(graph.study.compute.device)
        print(f"Device: {device}")
        recipes = [graph.study.recipes[run.recipe] for run in runs if "start_from" not in run.parents]
        for weights, recipe in {recipe.weights: recipe for recipe in recipes if recipe.weights}.items():
            build(recipe, device).load_pretrained()
            print(f"Weights: {weights} loads")
    print(f"{len(work)} of {len(graph.stages)} stages would run, and all that they need is here.")


def _amount(graph: Graph, stage: Stage) -> str:
    study = graph.study
    if stage.kind == "train":
        run = stage.args["run"]
        protocol = study.protocols[run.protocol]
        models = len(protocol.seeds) * (protocol.split.n_folds if run.per_fold else 1)
        return f": {models} × {study.recipes[run.recipe].epochs} epochs"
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
