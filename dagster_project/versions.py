"""Dagster's code and data versions. They come from what DVC records, so both tools find the same things stale."""

import json
from collections.abc import Mapping
from typing import Any

import dagster as dg

from assets.graph.graph import Graph
from assets.graph.stage import Asset, Stage
from assets.study.params_file import lookup
from assets.study.workspace import CODE, PARAMS
from assets.versioning.dvc_files import code_entries
from assets.versioning.staleness import Record
from dagster_project.marks import Marks
from operadata.common.files import digest

DATA_VERSION, CODE_VERSION = "dagster/data_version", "dagster/code_version"
INPUT_VERSION = "dagster/input_data_version/"


def key_of(asset: Asset) -> dg.AssetKey:
    return dg.AssetKey(asset.key.split("/"))


def code_versions(graph: Graph, marks: Marks) -> dict[str, str]:
    """Returns a hash of each stage's current command, parameters and code version, followed by its mark."""
    entries = code_entries(graph, graph.stages.values())
    versions = {}
    for name, stage in graph.stages.items():
        params = {
            PARAMS: {key: lookup(graph.params, key) for key in stage.params},
            CODE: {key: entries[key] for key in stage.code_keys},
        }
        versions[name] = _version(stage.command, params) + (f" ({marks[name]})" if name in marks else "")
    return versions


def recorded_tags(stage: Stage, asset: Asset, record: Record) -> dict[str, str]:
    """Returns the tags by which Dagster judges an asset, with the values from when DVC last ran its stage."""
    tags = {
        DATA_VERSION: _data_version(asset, record.outs),
        CODE_VERSION: _version(record.command, record.params),
        "dagster/data_version_is_user_provided": "true",
    }
    return tags | {INPUT_VERSION + source.key: _data_version(source, record.deps) for source in stage.inputs}


def is_recorded(event: dg.EventLogEntry | None, tags: Mapping[str, str]) -> bool:
    """Returns whether this materialisation event already carries exactly these versions."""
    known = (event and event.asset_materialization and event.asset_materialization.tags) or {}
    return dict(tags) == {key: value for key, value in known.items() if key in tags or key.startswith(INPUT_VERSION)}


def _data_version(asset: Asset, hashes: Mapping[str, str | None]) -> str:
    values = [hashes[path] or "none" for path in asset.paths]
    return values[0] if len(values) == 1 else digest(values)[:32]


def _version(command: str | None, params: Mapping[str, Any]) -> str:
    text = json.dumps([params.get(PARAMS, {}), params.get(CODE, {})])
    return digest(command, json.loads(text, parse_int=float))[:16]  # To DVC, 1 equals 1.0.
