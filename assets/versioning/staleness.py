"""Asks DVC which stages are stale, and why."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import psutil

from assets.graph.graph import Graph
from assets.study.params_file import ABSENT, lookup
from assets.study.workspace import CODE, LOCK, PARAMS, PIPELINE, Workspace
from assets.versioning.dvc_files import recorded_code
from assets.versioning.fingerprints import plugin_files
from operadata.common.errors import InputError
from operadata.common.files import digest, write_text


@dataclass
class Record:
    """A stage's entry in `dvc.lock`, and how the workspace differs from it."""

    command: str | None
    params: dict[str, dict[str, Any]] = field(default_factory=dict)
    deps: dict[str, str | None] = field(default_factory=dict)
    outs: dict[str, str | None] = field(default_factory=dict)
    lost_outs: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    """Why it is stale. The list is empty if it is up to date."""

    @property
    def has_run(self) -> bool:
        return self.command is not None


def read_records(graph: Graph, names: Iterable[str] | None = None) -> dict[str, Record]:
    """Returns the records of these stages. Without `names`, it returns all, and caches them until a file changes."""
    if names is not None:
        return _query_dvc(graph, names)
    memo, state = graph.workspace.cache("records") / "records.json", file_state(graph)
    with suppress(OSError, ValueError):
        if (known := json.loads(memo.read_bytes()))["state"] == state:
            return {name: Record(**values) for name, values in known["records"].items()}
    records = _query_dvc(graph, graph.stages)
    if file_state(graph) == state:
        write_text(memo, json.dumps({"state": state, "records": {name: vars(r) for name, r in records.items()}}))
    return records


def file_state(graph: Graph) -> str:
    """Returns a hash that changes whenever a parameter file, an input, an output, a plug-in or DVC's cache does."""
    root, stages = graph.workspace.root, graph.stages.values()
    named = {path for stage in stages for asset in (*stage.inputs, *stage.outputs) for path in asset.paths}
    paths = {root / path for path in (PARAMS, PIPELINE, CODE, LOCK, ".dvcignore", ".dvc/config", *named)}
    recipes = {recipe.detector: recipe for recipe in graph.study.recipes.values()}
    paths |= {file for recipe in recipes.values() for file in plugin_files(recipe)}
    inside = [Path(folder, name) for path in paths for folder, _, names in os.walk(path) for name in names]
    stamps = []
    for file in sorted(map(str, [Path(__file__), *paths, *inside, *root.glob(".dvc/cache/files/md5/*")])):
        with suppress(FileNotFoundError):
            stamps.append((file, os.stat(file).st_ctime_ns))  # noqa: PTH116
    return digest(stamps)


def _query_dvc(graph: Graph, names: Iterable[str]) -> dict[str, Record]:
    """Does what `dvc status` does, but parses the parameters only once, and works while other stages run."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    values = {PARAMS: graph.params, CODE: recorded_code(graph.workspace)}
    try:
        # `_wait_for_lock` is what `dvc --wait-for-lock` sets. It has no public name.
        with Repo(str(graph.workspace.root), _wait_for_lock=True) as repo:
            with repo.lock:  # A stage that ends rewrites dvc.lock in place.
                file = repo.stage.load_file(str(graph.workspace.root / PIPELINE))
                stages = {stage.name: stage for stage in file}
                locked = next(iter(stages.values())).dvcfile.lockfile_contents.get("stages", {})
            hashers: dict[str, Any] = {}
            return {name: _record(stages[name], locked.get(name, {}).get("cmd"), values, hashers) for name in names}
    except DvcException as error:
        raise InputError(f"DVC cannot read the workspace: {error}") from error


def is_busy(workspace: Workspace) -> bool:
    """Returns whether a DVC process is running a stage."""
    try:
        writers = json.loads((workspace.root / ".dvc" / "tmp" / "rwlock").read_bytes()).get("write", {})
    except OSError, ValueError:
        return False
    return any(psutil.pid_exists(writer["pid"]) for writer in writers.values())


def _record(stage: Any, command: str | None, values: dict[str, dict[str, Any]], hashers: dict[str, Any]) -> Record:
    """Compares a DVC stage with the workspace. `hashers` caches the hashes of files that several stages read."""
    record = Record(command)
    for dep in stage.deps:
        if dep in stage.params:
            dep.read_params = partial(_select_keys, values[dep.def_path], dep.params)
            record.params[dep.def_path] = dep.hash_info.value or {}
            for change in dep.status().values():
                changes = change if isinstance(change, dict) else dict.fromkeys(dep.params, change)
                record.reasons += [f"{key} in {dep.def_path} {_describe_status(how)}" for key, how in changes.items()]
        else:
            dep.get_hash = hashers.setdefault(dep.def_path, cache(dep.get_hash))
            record.deps[dep.def_path] = dep.hash_info.value
            record.reasons += [f"{dep.def_path} {_describe_status(how)}" for how in dep.status().values()]
    for out in stage.outs:
        record.outs[out.def_path] = out.hash_info.value
        for how in out.status().values():
            record.lost_outs.append(out.def_path)
            record.reasons.append(f"its output {out.def_path} {_describe_status(how)}")
    if stage.changed_stage() and not record.reasons:
        record.reasons.append("its place in the graph changed")
    if not record.has_run:
        record.reasons = ["it has not run"]
    return record


def _select_keys(values: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    return {key: value for key in keys if (value := lookup(values, key)) is not ABSENT}


def _describe_status(status: str) -> str:
    return {"modified": "changed", "deleted": "is missing", "new": "is new"}.get(status, f"is {status}")
