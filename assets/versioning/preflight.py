"""Checks made before DVC starts a stage, since it deletes the stage's outputs first."""

from collections.abc import Iterable

from assets.graph.graph import Graph
from assets.graph.stage import FACE_MODELS
from assets.study.footage import generator_hash, require_location
from operadata.faces.packs import fetch_pack


def check_stages(graph: Graph, names: Iterable[str]) -> None:
    """That the footage, face models and generators of these stages are here."""
    for name in names:
        stage = graph.stages[name]
        for dataset in stage.footage:
            require_location(graph.workspace, dataset)
        for weights in stage.weights:
            if weights == FACE_MODELS:
                fetch_pack(graph.study.faces.models, graph.workspace.root)
            else:
                generator_hash(graph.workspace, graph.study, weights)
