"""The text of `dvc.yaml` and `code.yaml`."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from assets.graph.graph import Graph
from assets.graph.stage import FACE_MODELS, Asset, Stage
from assets.study.footage import face_models_hash, generator_hash
from assets.study.params_file import read_yaml
from assets.study.workspace import CODE, CURVES, METRICS, Workspace
from assets.versioning.fingerprints import PACKAGES, SOURCE, Code, code_of
from operadata.common.errors import InputError

HEADER = "# Written by `operabench sync` from params.yaml. Do not edit.\n"


def stage_code(stage: Stage) -> Code:
    return code_of(stage.module, *stage.detector_modules)


@cache
def is_checkout(workspace: Workspace) -> bool:
    """There, our code is an ordinary DVC dependency, so that `dvc repro` needs no `sync` after an edit."""
    return workspace.root.resolve() == SOURCE


def code_deps(workspace: Workspace, code: Code) -> list[str]:
    return [file.relative_to(SOURCE).as_posix() for file in code.files if is_checkout(workspace) and _is_ours(file)]


def code_entries(graph: Graph, stages: Iterable[Stage]) -> dict[str, Any]:
    """What `code.yaml` should hold for these stages. Models that are not on this machine keep their recorded hash."""
    workspace, recorded = graph.workspace, recorded_code(graph.workspace)
    entries: dict[str, Any] = {}
    for stage in stages:
        if stage.code_key not in entries:
            code = stage_code(stage)
            untracked = Code(tuple(f for f in code.files if not (is_checkout(workspace) and _is_ours(f))), {})
            entries[stage.code_key] = ({"code": untracked.source_hash()} if untracked.files else {}) | code.libraries
        for name in stage.weights:
            if name not in entries:
                entries[name] = _weights_hash(graph, name) or recorded.get(name)
    return entries


def recorded_code(workspace: Workspace) -> dict[str, Any]:
    return (read_yaml(workspace.root / CODE) or {}) if (workspace.root / CODE).exists() else {}


def code_text(graph: Graph) -> str:
    return HEADER + yaml.safe_dump(code_entries(graph, graph.stages.values()), sort_keys=False)


def pipeline_text(graph: Graph) -> str:
    code: dict[str, list[str]] = {}
    stages = {}
    for name, stage in graph.stages.items():
        if stage.code_key not in code:
            code[stage.code_key] = code_deps(graph.workspace, stage_code(stage))
        entry = {
            "cmd": stage.command,
            "deps": [*(path for asset in stage.inputs for path in asset.paths), *code[stage.code_key]],
            "params": [*stage.params, {CODE: [stage.code_key, *stage.weights]}],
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


def _is_ours(file: Path) -> bool:
    """False for a plug-in, even one that is installed in the checkout's own environment."""
    return file.is_relative_to(SOURCE) and file.relative_to(SOURCE).parts[0] in PACKAGES


def _weights_hash(graph: Graph, name: str) -> str | None:
    if name == FACE_MODELS:
        return face_models_hash(graph.workspace, graph.study)
    with suppress(InputError):  # A generator is needed only to forge, and that stage says what is missing.
        return generator_hash(graph.workspace, graph.study, name)
    return None


def _out(asset: Asset, path: str) -> str | dict[str, Any]:
    return {path: {"cache": False} | ({"persist": True} if asset.persists else {})} if asset.in_git else path
