"""Writes the text of `dvc.yaml` and `code.yaml`."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from assets.graph.graph import Graph
from assets.graph.stage import FACE_MODELS, PRETRAINED, Asset, Stage
from assets.study.params_file import read_yaml
from assets.study.tools import face_models_hash, generator_hash
from assets.study.workspace import CODE, CURVES, METRICS, Workspace
from assets.versioning.fingerprints import detector_version, stage_version
from detectors.weights import weights_hash
from operadata.common.errors import InputError

HEADER = "# Written by `operabench sync` from params.yaml. Do not edit.\n"


def code_entries(graph: Graph, stages: Iterable[Stage]) -> dict[str, Any]:
    """Returns what `code.yaml` should hold for these stages. Weights that are not here keep their recorded hash."""
    recorded = recorded_code(graph.workspace)
    entries: dict[str, Any] = {}
    for stage in stages:
        sources: dict[str, Callable[[], Any]] = {stage.code_key: partial(stage_version, stage.code_key)}
        if stage.detector:
            sources[stage.detector_key] = partial(detector_version, graph.recipe_of(stage))
        sources |= {key: partial(_weights_hash, graph, key) for key in stage.weights}
        entries |= {key: compute() or recorded.get(key) for key, compute in sources.items() if key not in entries}
    return entries


def recorded_code(workspace: Workspace) -> dict[str, Any]:
    return (read_yaml(workspace.root / CODE) or {}) if (workspace.root / CODE).exists() else {}


def dvc_hash(file: Path) -> str:
    """Returns the hash that `dvc.lock` records for a file."""
    return hashlib.md5(file.read_bytes(), usedforsecurity=False).hexdigest()


def code_text(graph: Graph) -> str:
    return HEADER + yaml.safe_dump(code_entries(graph, graph.stages.values()), sort_keys=False)


def pipeline_text(graph: Graph) -> str:
    stages = {}
    for name, stage in graph.stages.items():
        entry = {
            "cmd": stage.command,
            "deps": [path for asset in stage.inputs for path in asset.paths],
            "params": [*stage.params, {CODE: list(stage.code_keys)}],
            "outs": [_out(asset, path) for asset in stage.outputs for path in asset.paths],
        }
        stages[name] = {key: value for key, value in entry.items() if value}
    curves = [f"{stage.outputs[0].paths[0]}/{CURVES}" for stage in graph.stages.values() if stage.kind == "train"]
    plots = [{path: {"x": "epoch", "y": ["loss", "val_auc"], "template": "scatter"}} for path in curves]
    benchmark = graph.workspace.relative(graph.workspace.table("benchmark", ".csv"))
    plots.append({benchmark: {"x": "video_auc", "y": "recipe", "template": "bar_horizontal", "title": "Benchmark"}})
    return HEADER + yaml.dump(
        {"stages": stages, "metrics": [METRICS], "plots": plots}, None, yaml.CSafeDumper, sort_keys=False
    )


def _weights_hash(graph: Graph, key: str) -> str | None:
    """Returns the hash of the face models, a recipe's pretrained weights or a generator, if it is on this machine."""
    workspace, study = graph.workspace, graph.study
    if key == FACE_MODELS:
        return face_models_hash(workspace, study)
    if key.startswith(PRETRAINED):
        found = weights_hash(study.recipes[key.removeprefix(PRETRAINED)], workspace.root, workspace.cache("weights"))
        return found and found[:16]
    with suppress(InputError):  # Only forging needs the generator, and that stage says what is missing.
        return generator_hash(workspace, study, key)
    return None


def _out(asset: Asset, path: str) -> str | dict[str, Any]:
    options = ({"cache": False} if asset.in_git else {}) | ({"persist": True} if asset.persists else {})
    return {path: options} if options else path
