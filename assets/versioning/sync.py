"""Refreshes the generated files that stages depend on."""

from collections.abc import Iterable

from assets.graph.graph import Graph
from assets.graph.stage import FACE_MODELS
from assets.study.footage import list_footage, write_inventory
from assets.study.params_file import check_study, read_params
from assets.study.tools import fetch_face_models
from assets.study.workspace import CODE, CORRECTIONS, PARAMS, PIPELINE, Workspace
from assets.versioning.dvc_files import code_text, pipeline_text
from assets.versioning.preflight import download_weights, pretrained_recipes
from operadata.common.errors import InputError
from operadata.common.files import write_text
from operadata.common.spreadsheets import csv_text
from operadata.identities import CORRECTIONS_HEADER
from operadata.layouts.exclusions import EXCLUSIONS_HEADER


def sync(workspace: Workspace, download: bool = False) -> tuple[Graph, list[str]]:
    """Returns the graph, and the files that changed. A dataset that is not on this machine keeps its inventory.

    With `download`, the face models are downloaded first if they are needed.
    """
    root = workspace.root
    study = check_study(read_params(root / PARAMS), root / PARAMS)
    changed = []
    here = [name for name, dataset in study.datasets.items() if dataset.layout and workspace.location(name)]
    for name in here:
        if write_inventory(workspace, name, list_footage(workspace, study, name)):
            changed.append(workspace.relative(workspace.inventory(name)))
    graph = Graph.of(workspace)
    if download and here and any(FACE_MODELS in stage.weights for stage in graph.stages.values()):
        fetch_face_models(workspace, study)
    texts = {PIPELINE: pipeline_text(graph), CODE: code_text(graph)}
    for asset in graph.sources():
        if asset.key.startswith("review/") and not (root / asset.paths[0]).exists():
            empty = CORRECTIONS_HEADER if asset.paths[0] == CORRECTIONS else csv_text(EXCLUSIONS_HEADER, [])
            texts[asset.paths[0]] = empty
    return graph, changed + [path for path, text in texts.items() if write_text(root / path, text)]


def sync_weights(graph: Graph, names: Iterable[str]) -> dict[str, InputError]:
    """Downloads the pretrained weights of these stages, and records their hashes. Returns the failures, by weights."""
    failures = download_weights(graph, pretrained_recipes(graph, names))
    write_text(graph.workspace.root / CODE, code_text(graph))
    return failures
