"""Asking DVC, the one judge of what is stale."""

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
    """What `dvc.lock` holds of a stage, and how the workspace differs from it."""

    command: str | None
    params: dict[str, dict[str, Any]] = field(default_factory=dict)
    deps: dict[str, str | None] = field(default_factory=dict)
    outs: dict[str, str | None] = field(default_factory=dict)
    lost_outs: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    """Why it is stale. There are none if it is fresh."""

    @property
    def has_run(self) -> bool:
        return self.command is not None


def read_records(graph: Graph, names: Iterable[str] | None = None) -> dict[str, Record]:
    """The verdicts of `dvc status`. Those on the whole graph are remembered until a file is touched."""
    if names is not None:
        return _ask(graph, names)
    memo, state = graph.workspace.cache("records") / "records.json", file_state(graph)
    with suppress(OSError, ValueError):
        if (known := json.loads(memo.read_bytes()))["state"] == state:
            return {name: Record(**values) for name, values in known["records"].items()}
    records = _ask(graph, graph.stages)
    if file_state(graph) == state:
        write_text(memo, json.dumps({"state": state, "records": {name: vars(r) for name, r in records.items()}}))
    return records


def file_state(graph: Graph) -> str:
    """Changes whenever a parameter file, an input, an output, a stage's code or DVC's cache is written to."""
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


def _ask(graph: Graph, names: Iterable[str]) -> dict[str, Record]:
    """In process, which parses the parameters once and takes no lock."""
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
    """Whether some DVC process is running a stage."""
    try:
        writers = json.loads((workspace.root / ".dvc" / "tmp" / "rwlock").read_bytes()).get("write", {})
    except OSError, ValueError:
        return False
    return any(psutil.pid_exists(writer["pid"]) for writer in writers.values())


def _record(stage: Any, command: str | None, values: dict[str, dict[str, Any]], hashers: dict[str, Any]) -> Record:
    """Many stages read one file, and `hashers` lets them share its hash."""
    record = Record(command)
    for dep in stage.deps:
        if dep in stage.params:
            dep.read_params = partial(_chosen, values[dep.def_path], dep.params)
            record.params[dep.def_path] = dep.hash_info.value or {}
            for change in dep.status().values():
                changes = change if isinstance(change, dict) else dict.fromkeys(dep.params, change)
                record.reasons += [f"{key} in {dep.def_path} {_words(how)}" for key, how in changes.items()]
        else:
            dep.get_hash = hashers.setdefault(dep.def_path, cache(dep.get_hash))
            record.deps[dep.def_path] = dep.hash_info.value
            record.reasons += [f"{dep.def_path} {_words(how)}" for how in dep.status().values()]
    for out in stage.outs:
        record.outs[out.def_path] = out.hash_info.value
        for how in out.status().values():
            record.lost_outs.append(out.def_path)
            record.reasons.append(f"its output {out.def_path} {_words(how)}")
    if stage.changed_stage() and not record.reasons:
        record.reasons.append("its place in the graph changed")
    if not record.has_run:
        record.reasons = ["it has not run"]
    return record


def _chosen(values: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    return {key: value for key in keys if (value := lookup(values, key)) is not ABSENT}


def _words(status: str) -> str:
    return {"modified": "changed", "deleted": "is missing", "new": "is new"}.get(status, f"is {status}")
