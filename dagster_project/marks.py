"""Shows an asset as unsynced when Dagster could not tell by itself, without erasing its history.

Dagster compares an asset's code and input versions with those of its last materialisation. It does not notice a
deleted output, a stale stage further upstream, or an invalid `params.yaml`. In those cases we add a mark, such as
"output missing", to the code version. The sensor saves the marks and reloads the definitions.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from assets.graph.graph import Graph
from assets.study.workspace import Workspace
from assets.versioning.staleness import Record
from operadata.common.errors import InputError
from operadata.common.files import write_json

INVALID = "params.yaml is invalid"

type Marks = dict[str, str]
"""The mark of each stage that has one."""


def save_marks(graph: Graph, records: Mapping[str, Record]) -> Marks:
    """Works out the marks from DVC's records, and saves them with the parameters, which are known to be valid."""
    stale = [name for name, record in records.items() if record.reasons]
    affected = set(graph.with_descendants(stale))
    marks = {name: "a stage upstream is stale" for name, parents in graph.parents().items() if affected & set(parents)}
    marks |= {name: "output missing" for name in stale if records[name].lost_outs or not records[name].has_run}
    write_json(_path(graph.workspace), {"marks": marks, "params": graph.params})
    return marks


def load_graph(workspace: Workspace) -> tuple[Graph, Marks]:
    """Returns the graph and its marks. While `params.yaml` is invalid, it is the last valid graph, wholly marked."""
    saved: dict[str, Any] = json.loads(_path(workspace).read_bytes()) if _path(workspace).exists() else {}
    try:
        return Graph.of(workspace), saved.get("marks", {})
    except InputError:
        if not saved:
            raise
        graph = Graph.from_params(workspace, saved["params"])
        return graph, dict.fromkeys(graph.stages, INVALID)


def _path(workspace: Workspace) -> Path:
    return workspace.local / "dagster-marks.json"
