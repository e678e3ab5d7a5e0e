"""Stops a stage from running on parameters, code or footage other than those that DVC will record."""

from assets.graph.graph import Graph
from assets.graph.stage import Stage
from assets.study.footage import list_footage
from assets.study.params_file import lookup
from assets.versioning.dvc_files import code_entries, recorded_code
from operadata.common.errors import InputError
from operadata.common.files import digest, sha256
from operadata.layouts.inventory import inventory_text

ADVICE = "Run `operabench sync`, or use `operabench run`, which does."


def checked_stage(graph: Graph, name: str, shape: str) -> Stage:
    """Returns the stage, after checking that `dvc.yaml`, `code.yaml` and the inventories are up to date for it."""
    workspace, stage = graph.workspace, graph.stages.get(name)
    if stage is None or stage.shape != shape:
        raise InputError(f"dvc.yaml no longer matches params.yaml. {ADVICE}")
    recorded = recorded_code(workspace)
    for key, entry in code_entries(graph, [stage]).items():
        if recorded.get(key) != entry:
            raise InputError(f"The version or hash of `{key}` differs from code.yaml. {ADVICE}")
    for dataset in filter(workspace.location, stage.footage):
        listed = inventory_text(list_footage(workspace, graph.study, dataset).clips)
        if listed.encode() != workspace.inventory(dataset).read_bytes():
            raise InputError(f"The footage of {dataset} differs from its inventory. {ADVICE}")
    return stage


def snapshot(graph: Graph, stage: Stage) -> str:
    """Returns a hash of what a user might edit while the stage runs. DVC would record the edit as if it were used."""
    tracked = [graph.workspace.root / asset.paths[0] for asset in graph.sources() if asset in stage.inputs]
    params = [lookup(graph.params, key) for key in stage.params]
    return digest(params, code_entries(graph, [stage]), [sha256(f) for f in tracked])
