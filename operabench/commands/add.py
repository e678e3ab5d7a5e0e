"""The `add` command, which registers a dataset or records where it is on this machine."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from assets.graph.graph import Graph
from assets.study.footage import Inventory, hash_footage, read_footage, recorded_inventory, write_inventory
from assets.study.parameters import NAME_PATTERN, Dataset
from assets.study.params_file import edit_params
from assets.study.workspace import PARAMS, Workspace
from assets.versioning.sync import sync
from operadata.clips import FAKE, Clip, Listing
from operadata.common.errors import InputError
from operadata.cutting.uncut import uncut_recordings
from operadata.forgers.registry import FORGERS
from operadata.layouts import LAYOUTS, detect_layout
from operadata.layouts.listing import examples


def add(
    name: str,
    path: Path,
    layout: str | None,
    role: str | None,
    forge: Sequence[str] | None,
    transcode: bool,
    options: Sequence[str],
    replace: bool = False,
    append: bool = False,
) -> None:
    workspace, path = Workspace.find(), path.expanduser().resolve()
    if not re.fullmatch(NAME_PATTERN, name):
        raise InputError(f"{name!r} cannot name a dataset. Start with a letter, then use letters, digits, `-` and `_`.")
    if workspace.root.is_relative_to(path) or any(
        path.is_relative_to(workspace.root / own) for own in ("data", ".dvc")
    ):
        raise InputError(f"{path} overlaps what the workspace writes. Keep footage in a folder of its own.")
    existing = Graph.of(workspace).study.datasets.get(name, Dataset())
    if existing.render:
        raise InputError(f"{name} is rendered by the study. Choose another name.")
    if append and (replace or layout or options or not workspace.inventory(name).exists()):
        raise InputError(
            "--append adds to an existing dataset in its own layout, without --replace, --layout or --option."
        )
    layout = (existing.layout if append else layout) or _choose_layout(path, existing.layout)
    chosen = (existing.options if layout == existing.layout else {}) | _parse_options(options)
    recorded = recorded_inventory(workspace, name)
    before, expected = recorded.clips, [] if replace or append else recorded.here
    listing = read_footage(layout, path, chosen, expected)
    lost = _usable_paths(expected) - _usable_paths(listing.clips)
    if lost and path != workspace.location(name):
        raise InputError(
            f"{name} already exists, and {len(lost):,} of its files are not in {path} ({examples(lost)}). "
            "To keep them, pass --append, or choose another name. To drop them, pass --replace."
        )
    kept = before if append else [] if replace else recorded.elsewhere
    inventory = Inventory.of(hash_footage(workspace, name, listing.clips, path), kept)
    clips = inventory.clips
    if append:
        _require_new_names(name, path, before, inventory.here)

    changes: dict[str, Any] = {"layout": layout, "role": role, "transcode": transcode or None}
    changes["options"] = chosen if chosen != existing.options else None
    if forge:
        changes["forge"] = [forger for given in forge for forger in given.split(",") if forger != "none"]
    elif not {"forge", "fakes_from"} & existing.model_fields_set and not any(clip.label == FAKE for clip in clips):
        changes["forge"] = [forger for forger in FORGERS if not FORGERS[forger].external]
        listing.notes.append("It has no fakes, so the built-in forgers will make some. `--forge none` turns that off.")

    def register(params: Any) -> None:
        params["datasets"].fa.set_block_style()
        params["datasets"].setdefault(name, {}).update(
            {key: value for key, value in changes.items() if value is not None}
        )

    edit_params(workspace.root / PARAMS, register)
    workspace.locate(name, path)
    write_inventory(workspace, name, inventory)
    graph, _ = sync(workspace)
    _print_summary(graph, name, Listing(clips, listing.notes))
    if existing.layout not in (None, layout):
        print(f"  Its layout changed from {existing.layout} to {layout}.")
    if before:
        print(f"  {_describe_changes(before, clips)}")
    if layout == "folders" and (uncut := uncut_recordings(listing.clips, path)):
        _offer_cut(name, uncut, path)


def _offer_cut(name: str, uncut: Sequence[str], folder: Path) -> None:
    manifest = f"{name}-clips.csv"
    print(
        f"It seems to hold uncut recordings ({examples(uncut)}), each of which now counts as one clip of one person.",
        "To get a clip of each appearance, with the people grouped:",
        f"  operabench cut {shlex.quote(str(folder))} --out {manifest}",
        f"  operabench add {name} {manifest} --replace",
        sep="\n",
    )


def _choose_layout(path: Path, previous: str | None) -> str:
    """Returns the layout in params.yaml if it fits the path, and otherwise the detected one."""
    if previous and LAYOUTS[previous].recognise(path):
        return previous
    detected = detect_layout(path)
    # Any folder passes for `folders`. A public dataset's own layout can say what the folder lacks.
    return previous if previous and LAYOUTS[previous].terms and detected == "folders" else detected


def _require_new_names(name: str, path: Path, before: Sequence[Clip], listed: Sequence[Clip]) -> None:
    hashes = {clip.clip_id: clip.sha256 for clip in before if clip.sha256}
    if taken := [clip.clip_id for clip in listed if hashes.get(clip.clip_id, clip.sha256) != clip.sha256]:
        raise InputError(
            f"{name} already has other footage under these names: {examples(taken)}. Rename them in {path}."
        )


def _usable_paths(clips: Sequence[Clip]) -> set[str]:
    return {clip.path for clip in clips if not clip.problem}


def _describe_changes(before: Sequence[Clip], after: Sequence[Clip]) -> str:
    old, new = ({clip.clip_id: clip for clip in clips} for clips in (before, after))
    groups = {
        "added": new.keys() - old.keys(),
        "dropped": old.keys() - new.keys(),
        "changed": {clip_id for clip_id in old.keys() & new.keys() if old[clip_id] != new[clip_id]},
    }
    changes = [f"{len(ids):,} {verb} ({examples(ids)})" for verb, ids in groups.items() if ids]
    return f"Its inventory changed: {'; '.join(changes)}." if changes else "It matches its inventory."


def _parse_options(options: Sequence[str]) -> dict[str, str]:
    for option in options:
        if "=" not in option:
            raise InputError(f"--option takes KEY=VALUE, not {option!r}.")
    return {key: value for key, _, value in (option.partition("=") for option in options)}


def _print_summary(graph: Graph, name: str, listing: Listing) -> None:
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
    example = {clip.problem: clip.clip_id for clip in reversed(listing.clips)}
    lines += [f"{count} will be left out, such as {example[why]}: {why}." for why, count in problems.most_common(5)]
    if any(clip.split for clip in usable) and all(study.protocols[key].split.kind == "strict" for key in roles):
        lines.append("Its own splits are used only by a protocol with `split.kind: official`.")
    for line in filter(None, [*lines, *listing.notes, LAYOUTS[dataset.layout or ""].terms]):
        print(f"  {line}")
