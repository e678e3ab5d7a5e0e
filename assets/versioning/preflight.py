"""Checks to make before DVC starts a stage, since it first deletes the stage's outputs."""

from collections.abc import Iterable, Mapping

from assets.graph.graph import Graph
from assets.graph.stage import FACE_MODELS, PRETRAINED
from assets.study.footage import require_location
from assets.study.tools import fetch_face_models, generator_hash
from detectors.weights import fetch_weights, weights_hash
from operadata.common.errors import InputError


def check_stages(graph: Graph, names: Iterable[str]) -> None:
    """Raises `InputError` unless the footage, face models and generators of these stages are on this machine.

    A stage with earlier outputs may need no footage or generator. It keeps those outputs, and checks for itself.
    """
    for name in names:
        stage = graph.stages[name]
        reuses = all((graph.workspace.root / asset.paths[0]).exists() for asset in stage.outputs)
        for dataset in () if reuses else stage.footage:
            require_location(graph.workspace, dataset)
        for key in stage.weights:
            if key == FACE_MODELS:
                fetch_face_models(graph.workspace, graph.study)
            elif not (reuses or key.startswith(PRETRAINED)):
                generator_hash(graph.workspace, graph.study, key)


def download_weights(graph: Graph, recipes: Iterable[str]) -> dict[str, InputError]:
    """Downloads those pretrained weights of the recipes that are not here yet. Returns the failures, by weights."""
    root, cache = graph.workspace.root, graph.workspace.cache("weights")
    failures: dict[str, InputError] = {}
    for recipe in (graph.study.recipes[name] for name in recipes):
        if recipe.weights and recipe.weights not in failures and not weights_hash(recipe, root, cache):
            try:
                fetch_weights(recipe, root, cache)
            except InputError as error:
                failures[recipe.weights] = error
    return failures


def pretrained_recipes(graph: Graph, names: Iterable[str]) -> list[str]:
    """Returns the recipes whose pretrained weights these stages load."""
    keys = (key for name in names for key in graph.stages[name].weights if key.startswith(PRETRAINED))
    return [key.removeprefix(PRETRAINED) for key in dict.fromkeys(keys)]


def require_weights(failures: Mapping[str, InputError]) -> None:
    """Raises the first failed download that would stop a run. A study goes on without weights that are optional."""
    if failures:
        from detectors.base import NotRun

        if fatal := [error for error in failures.values() if not isinstance(error, NotRun)]:
            raise fatal[0]
