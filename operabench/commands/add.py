"""`operabench add`."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from assets.graph.graph import Graph
from assets.study.parameters import NAME_PATTERN, Dataset
from assets.study.params_file import edit_params
from assets.study.workspace import PARAMS, Workspace
from assets.versioning.sync import sync
from operadata.clips import FAKE, Listing
from operadata.common.errors import InputError
from operadata.forgers.registry import FORGERS
from operadata.layouts import LAYOUTS, detect_layout, read_layout


def add(
    name: str,
    path: Path,
    layout: str | None,
    role: str | None,
    forge: Sequence[str] | None,
    transcode: bool,
    options: Sequence[str],
) -> None:
    workspace, path = Workspace.find(), path.expanduser().resolve()
    if not re.fullmatch(NAME_PATTERN, name):
        raise InputError(f"{name!r} cannot name a dataset. Start with a letter, then use letters, digits, `-` and `_`.")
    if workspace.root.is_relative_to(path) or any(
        path.is_relative_to(workspace.root / own) for own in ("data", ".dvc")
    ):
        raise InputError(f"{path} overlaps what the workspace writes. Keep footage in a folder of its own.")
    known = Graph.of(workspace).study.datasets.get(name, Dataset())
    if known.render:
        raise InputError(f"{name} is rendered by the study. Choose another name.")
    layout = layout or known.layout or detect_layout(path)
    chosen = (known.options if layout == known.layout else {}) | _parse_options(options)
    listing = read_layout(layout, path, chosen)

    changes: dict[str, Any] = {"layout": layout, "role": role, "transcode": transcode or None}
    changes["options"] = chosen if chosen != known.options else None
    if forge:
        changes["forge"] = [forger for given in forge for forger in given.split(",") if forger != "none"]
    elif not {"forge", "fakes_from"} & known.model_fields_set and not any(clip.label == FAKE for clip in listing.clips):
        changes["forge"] = [forger for forger in FORGERS if not FORGERS[forger].external]
        listing.notes.append("It has no fakes, so the built-in forgers will make some. `--forge none` turns that off.")

    def register(params: Any) -> None:
        params["datasets"].fa.set_block_style()
        params["datasets"].setdefault(name, {}).update(
            {key: value for key, value in changes.items() if value is not None}
        )

    edit_params(workspace.root / PARAMS, register)
    workspace.locate(name, path)
    inventory = workspace.inventory(name)
    before = inventory.read_bytes() if inventory.exists() else None
    graph, _ = sync(workspace)
    _say_found(graph, name, listing)
    if before is not None:
        print("  It matches its inventory." if before == inventory.read_bytes() else "  Its inventory changed.")


def _parse_options(options: Sequence[str]) -> dict[str, str]:
    for option in options:
        if "=" not in option:
            raise InputError(f"--option takes KEY=VALUE, not {option!r}.")
    return {key: value for key, _, value in (option.partition("=") for option in options)}


def _say_found(graph: Graph, name: str, listing: Listing) -> None:
    study, dataset = graph.study, graph.study.datasets[name]
    usable = [clip for clip in listing.clips if not clip.problem]
    methods = Counter(clip.method or "method unknown" for clip in usable if clip.label == FAKE)
    fakes = f" ({', '.join(f'{count} {method}' for method, count in sorted(methods.items()))})" if methods else ""
    identities = len({clip.identity for clip in usable} - {""})
    print(
        f"{name} ({dataset.layout}): {len(usable) - methods.total()} real and {methods.total()} fake clips{fakes}, ",
        end="",
    )
    print(f"{identities} identities.")
    roles = {
        key: role for key, protocol in study.protocols.items() if (role := protocol.roles(study.datasets).get(name))
    }
    lines = [f"Role in the protocol {protocol}: {role}." for protocol, role in roles.items()]
    lines = lines or ["No protocol uses it. Name it under `protocols` in params.yaml."]
    lines += [f"Forgers: {', '.join(dataset.forge)}."] if dataset.forge else []
    problems = Counter(clip.problem for clip in listing.clips if clip.problem)
    examples = {clip.problem: clip.clip_id for clip in reversed(listing.clips)}
    lines += [f"{count} will be left out, such as {examples[why]}: {why}." for why, count in problems.most_common(5)]
    if any(clip.split for clip in usable) and all(study.protocols[key].split.kind == "strict" for key in roles):
        lines.append("Its own splits are used only by a protocol with `split.kind: official`.")
    for line in filter(None, [*lines, *listing.notes, LAYOUTS[dataset.layout or ""].terms]):
        print(f"  {line}")
