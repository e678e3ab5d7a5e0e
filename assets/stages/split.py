"""Splits a dataset under every protocol that uses it."""

import json
from collections.abc import Mapping, Sequence
from functools import cache

import pandas as pd

from assets.study.parameters import Study
from assets.study.workspace import Workspace
from operadata import schemas
from operadata.clips import SPLITS
from operadata.common.errors import InputError
from operadata.common.progress import say
from operadata.common.tables import read_table, write_table
from operadata.identities.frozen import apply_frozen, read_clips
from operadata.identities.splits import CLIP_COLUMNS, split_protocol
from operadata.settings import Role
from operadata.validation.measured_leak import describe_leak, recording_overlaps


def run(
    workspace: Workspace, study: Study, dataset: str, roles: Mapping[str, Mapping[str, Role]], whole: Sequence[str] = ()
) -> None:
    @cache
    def clips_of(name: str) -> pd.DataFrame:
        clips = read_table(workspace.data(name) / "clips.parquet", CLIP_COLUMNS)
        return clips.merge(read_table(workspace.data(name) / "groups.parquet"), on="clip_id")

    rendered = [name for name, settings in study.datasets.items() if settings.render]
    splits, dropped = [], []
    for name, members in roles.items():
        protocol, clips = study.protocols[name], {member: clips_of(member) for member in members}
        _check_methods(name, protocol.methods or [], clips)
        folders = {member: workspace.data(member) for member in members}
        matches = pd.concat(read_table(folder / "matches.parquet") for folder in folders.values())
        joins = {key: json.loads((folder / "identities.json").read_bytes())["joins"] for key, folder in folders.items()}
        kept, left_out = split_protocol(
            name, protocol.split, members, clips, protocol.methods, rendered, whole, matches, joins
        )[dataset]
        if workspace.frozen(name).exists():
            contents = read_clips(workspace.data(dataset) / "clips.parquet")
            kept, left_out = apply_frozen(workspace.frozen(name), dataset, contents, kept, left_out)
        splits.append(kept)
        dropped.append(left_out)
        counts = kept[kept["fold"] == 0]["split"].value_counts()
        say(f"{name}, first fold: " + ", ".join(f"{counts.get(split, 0)} {split}" for split in SPLITS) + " clips")
        if len(tested := kept.loc[kept["split"] == "test", "leaks"]):
            say(f"{name}, leak in test: {describe_leak(tested)}")
        if overlaps := recording_overlaps(kept):
            say(*overlaps)
            if protocol.split.kind == "strict":
                say(f"To keep each recording in one split, set datasets.{dataset}.whole_recordings: true.")
        reasons = left_out[left_out["fold"] == 0]["reason"].value_counts()
        say(*(f"{name}, first fold: dropped {count} clips: {reason}" for reason, count in reasons.items()))
    write_table(workspace.data(dataset) / "splits.parquet", pd.concat(splits), schemas.SPLITS)
    write_table(workspace.data(dataset) / "dropped.parquet", pd.concat(dropped), schemas.DROPPED)


def _check_methods(protocol: str, methods: list[str], clips: Mapping[str, pd.DataFrame]) -> None:
    """Warn about listed methods that no clip has, as in a partial download. Fail if all of them are missing."""
    known = sorted({method for table in clips.values() for method in table["method"].dropna()})
    if unknown := [method for method in methods if method not in known]:
        message = (
            f"protocols.{protocol}.methods: no clip was made by {', '.join(unknown)}; there are {', '.join(known)}"
        )
        if unknown == methods:
            raise InputError(message)
        say(message)
