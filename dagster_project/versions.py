"""Dagster's code and data versions, derived from what DVC records, so that both tools find the same things stale."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dagster as dg

from assets.graph.graph import Graph
from assets.graph.stage import Asset, Stage
from assets.study.params_file import lookup
from assets.study.workspace import CODE, PARAMS
from assets.versioning.dvc_files import code_deps, code_entries, stage_code
from assets.versioning.staleness import Record
from operadata.common.files import digest

DATA_VERSION, CODE_VERSION = "dagster/data_version", "dagster/code_version"


def key_of(asset: Asset) -> dg.AssetKey:
    return dg.AssetKey(asset.key.split("/"))


def code_versions(graph: Graph) -> dict[str, str]:
    """Each stage's command, parameters and code, as they are now."""
    entries = code_entries(graph, graph.stages.values())
    code: dict[str, dict[str, str]] = {}
    versions = {}
    for name, stage in graph.stages.items():
        if stage.code_key not in code:
            paths = code_deps(graph.workspace, stage_code(stage))
            code[stage.code_key] = {path: dvc_hash(graph.workspace.root / path) for path in paths}
        params = {
            PARAMS: {key: lookup(graph.params, key) for key in stage.params},
            CODE: {key: entries[key] for key in (stage.code_key, *stage.weights)},
        }
        versions[name] = _version(stage.command, params, code[stage.code_key])
    return versions


def recorded_tags(stage: Stage, asset: Asset, record: Record) -> dict[str, str]:
    """The tags from which Dagster judges an asset, as they were when DVC last ran its stage."""
    data = {path for source in stage.inputs for path in source.paths}
    code = {path: value for path, value in record.deps.items() if path not in data}
    tags = {
        DATA_VERSION: data_version(asset, record.outs),
        CODE_VERSION: _version(record.command, record.params, code),
        "dagster/data_version_is_user_provided": "true",
    }
    return tags | {f"dagster/input_data_version/{i.key}": data_version(i, record.deps) for i in stage.inputs}


def data_version(asset: Asset, hashes: Mapping[str, str | None]) -> str:
    values = [hashes[path] or "none" for path in asset.paths]
    return values[0] if len(values) == 1 else digest(values)[:32]


def dvc_hash(file: Path) -> str:
    return hashlib.md5(file.read_bytes(), usedforsecurity=False).hexdigest()


def _version(command: str | None, params: Mapping[str, Any], code: Mapping[str, str | None]) -> str:
    values = json.loads(
        json.dumps([params.get(PARAMS, {}), params.get(CODE, {})]), parse_int=float
    )  # To DVC, 1 is 1.0.
    return digest(command, values, code)[:16]
