"""Chooses, for each stage, the entry of `dvc.lock` that fits a merged workspace.

An entry is always taken whole. Its outputs then belong to the inputs that it records, so DVC judges it correctly.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import permutations
from typing import Any

from assets.graph.graph import Graph
from assets.graph.stage import Stage
from assets.study.params_file import lookup
from assets.study.workspace import CODE, PARAMS
from assets.versioning.dvc_files import dvc_hash, recorded_code
from assets.versioning.revisions import Revision, hashes_in


@dataclass
class Choice:
    sides: dict[str, Revision] = field(default_factory=dict)
    """The revision whose entry each stage gets. A stage that no side has run gets none."""
    fresh: set[str] = field(default_factory=set)
    """The stages whose entries, and whose ancestors' entries, match the merged workspace."""

    @property
    def entries(self) -> dict[str, Any]:
        return {name: side.stages[name] for name, side in self.sides.items()}


def choose_entries(graph: Graph, sides: Sequence[Revision]) -> Choice:
    """Returns the entries that leave most stages up to date.

    Both sides may have run a stage on the same inputs with different results, so each side is given priority in turn.
    """
    sources = {path: dvc_hash(graph.workspace.root / path) for asset in graph.sources() for path in asset.paths}
    return max((_choose(graph, order, dict(sources)) for order in permutations(sides)), key=lambda c: len(c.fresh))


def _choose(graph: Graph, sides: Sequence[Revision], hashes: dict[str, str | None]) -> Choice:
    choice, code, parents = Choice(), recorded_code(graph.workspace), graph.parents()
    for name, stage in graph.stages.items():
        values = {
            PARAMS: {key: lookup(graph.params, key) for key in stage.params},
            CODE: {key: code.get(key) for key in stage.code_keys},
        }
        counts = {side: _differences(stage, side.stages[name], values, hashes) for side in sides if name in side.stages}
        if counts:
            choice.sides[name] = best = min(counts, key=counts.__getitem__)
            hashes |= hashes_in(best.stages[name], "outs")
            if not counts[best] and choice.fresh.issuperset(parents[name]):
                choice.fresh.add(name)
    return choice


def _differences(stage: Stage, entry: dict[str, Any], values: Mapping[str, Any], hashes: Mapping[str, Any]) -> int:
    """Counts the ways in which an entry differs from the stage's command, parameter files and inputs."""
    parameters = sum(entry.get("params", {}).get(file, {}) != wanted for file, wanted in values.items())
    inputs = sum(hashes.get(path) != md5 for path, md5 in hashes_in(entry, "deps").items())
    return (entry["cmd"] != stage.command) + parameters + inputs
