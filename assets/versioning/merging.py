"""Settles a git merge's conflicts in the generated files, and fetches the outputs that both sides made."""

import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import yaml
from ruamel.yaml import YAML

from assets.graph.graph import Graph
from assets.study.params_file import read_yaml
from assets.study.workspace import BLOCKS, CODE, LOCK, METRICS, PIPELINE, Workspace
from assets.versioning.lock_merging import Choice, choose_entries
from assets.versioning.revisions import Revision, commit_of, git, hashes_in
from assets.versioning.sync import sync
from operadata.common.errors import InputError
from operadata.common.files import atomic_write, write_text
from operadata.identities.tracked import BLOCK_COLUMNS, blocks_text, read_blocks
from operadata.layouts.inventory import inventory_text, read_inventory
from operadata.layouts.listing import examples

INCOMING = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD")
"""git's names for the commit that is being merged in."""
VERSIONS = (1, 2, 3)
"""git's numbers for the versions of a file in conflict: the common ancestor's, ours and theirs."""
CLIP_STAGES = ("forge", "extract", "recompress")


def settle_merge(workspace: Workspace) -> list[str]:
    """Settles the conflicts and returns their files. git is told last, so after an error this can be run again."""
    incoming = next((name for name in INCOMING if commit_of(workspace, name)), None)
    if not incoming:
        raise InputError("No merge is in progress. Run this after `git merge` or `git pull` has stopped at conflicts.")
    unmerged = git(workspace, "diff", "--name-only", "--diff-filter=U", "--relative", "-z") or b""
    conflicts = sorted(set(unmerged.decode().split("\0")) - {""})
    inventories = [path for path in conflicts if Path(path).parent == Path("inventory")]
    if edited := [path for path in conflicts if path not in (LOCK, PIPELINE, CODE, BLOCKS, METRICS, *inventories)]:
        raise InputError(f"Settle the files that people edit first, and `git add` them: {', '.join(edited)}.")

    for path in inventories:
        _merge_inventory(workspace, path)
    if CODE in conflicts:  # `sync` then corrects every entry that this machine can compute.
        entries, _ = _merge_rows(workspace, CODE, read_yaml)
        write_text(workspace.root / CODE, yaml.safe_dump(entries))
    if BLOCKS in conflicts:  # Someone whom both sides added keeps our block.
        rows, _ = _merge_rows(workspace, BLOCKS, lambda file: {(*r[:3],): r for r in read_blocks(file).values.tolist()})
        write_text(workspace.root / BLOCKS, blocks_text(pd.DataFrame(list(rows.values()), columns=BLOCK_COLUMNS)))
    graph, written = sync(workspace)

    sides = [Revision(workspace, "HEAD"), Revision(workspace, incoming)]
    choice = choose_entries(graph, sides if LOCK in conflicts else [*sides, Revision(workspace)])
    _write_lock(workspace, choice)
    # Even without a conflict, git may have mixed the two sides' figures.
    reported = choice.sides.get("report", sides[0]).commit
    if reported and (metrics := git(workspace, "show", f"{reported}:./{METRICS}")):
        write_text(workspace.root / METRICS, metrics.decode())
        written.append(METRICS)
    _check_out(graph, choice)
    _keep_other_clips(graph, choice, sides)
    if git(workspace, "add", "--", LOCK, *conflicts, *written) is None:
        raise InputError(f"`git add` failed. The conflicts are settled, so add them yourself: {', '.join(conflicts)}.")
    return conflicts


def _merge_rows(
    workspace: Workspace, path: str, read: Callable[[Path], Mapping[Any, Any]]
) -> tuple[dict[Any, Any], list[Any]]:
    """Merges a file's rows by key. Returns them, and the keys that the sides changed differently, which keep ours."""
    versions = []
    with TemporaryDirectory() as folder:
        for number in VERSIONS:
            content = git(workspace, "show", f":{number}:./{path}")
            (file := Path(folder, Path(path).name)).write_bytes(content or b"")
            versions.append(read(file) if content else {})
    base, ours, theirs = versions
    merged = {key: (theirs if ours.get(key) == base.get(key) else ours).get(key) for key in {**ours, **theirs}}
    clashes = [key for key, row in merged.items() if theirs.get(key) not in (base.get(key), row)]
    return {key: row for key, row in merged.items() if row is not None}, clashes


def _merge_inventory(workspace: Workspace, path: str) -> None:
    clips, clashes = _merge_rows(workspace, path, lambda file: {clip.clip_id: clip for clip in read_inventory(file)})
    if clashes:
        raise InputError(
            f"{path}: the two sides changed the same clips differently ({examples(clashes)}). "
            "Keep one row for each clip, `git add` the file, and run this again."
        )
    write_text(workspace.root / path, inventory_text([clips[clip_id] for clip_id in sorted(clips)]))


def _write_lock(workspace: Workspace, choice: Choice) -> None:
    text = io.StringIO()
    YAML().dump({"schema": "2.0", "stages": choice.entries}, text)
    write_text(workspace.root / LOCK, text.getvalue())


def _check_out(graph: Graph, choice: Choice) -> None:
    """Puts the chosen outputs into the workspace, from DVC's cache or else its remote."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    targets = [
        str(graph.workspace.root / path)
        for name, entry in choice.entries.items()
        for asset in graph.stages[name].outputs
        for path in asset.paths
        if not asset.in_git and path in hashes_in(entry, "outs")
    ]
    try:
        with Repo(str(graph.workspace.root)) as repo:
            if targets:
                (repo.pull if repo.config["core"].get("remote") else repo.checkout)(targets)
    except DvcException as error:
        raise InputError(
            f"DVC could not fetch the outputs. Whoever made them must `dvc push`; then run this again.\n{error}"
        ) from error


def _keep_other_clips(graph: Graph, choice: Choice, sides: Sequence[Revision]) -> None:
    """Fetches the side that was not chosen of each stale stage that builds clips, so that it can reuse both."""
    for name, entry in choice.entries.items():
        if graph.stages[name].kind not in CLIP_STAGES or name in choice.fresh:
            continue
        for side in sides:
            outputs = hashes_in(side.stages.get(name, {}), "outs")
            if outputs and outputs != hashes_in(entry, "outs"):
                with atomic_write(graph.workspace.merged(name)) as folder:
                    for output in outputs:
                        side.fetch(output, folder)
