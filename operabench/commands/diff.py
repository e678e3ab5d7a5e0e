"""The `diff` command, which says what changed between two versions of a study."""

from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from assets.study.workspace import Workspace
from assets.versioning.revisions import Revision
from operadata.common.errors import InputError
from operadata.common.tables import read_table
from operadata.identities.frozen import read_clips
from operadata.layouts.listing import examples
from reports.changes.datasets import DatasetVersion, common_test_set, list_changes
from reports.changes.runs import compare_scores
from reports.metrics.measuring import CLEAN, COLUMNS

PLURALS = {"clip": "clips", "person": "people"}
type CommonClips = dict[tuple[str, str], pd.DataFrame]
"""The common test clips, by protocol and dataset."""


def diff(old_name: str, new_name: str | None, every_name: bool) -> None:
    workspace = Workspace.find()
    old, new = Revision(workspace, old_name), Revision(workspace, new_name)
    datasets = sorted({path.parent.name for side in (old, new) for path in _outputs(side, "data/*/clips.parquet")})
    if not datasets:
        raise InputError(f"Neither {old.name} nor {new.name} has an extracted dataset. First: operabench run")
    print(f"From {old.name} to {new.name}")
    common: CommonClips = {}
    for name in datasets:
        before, after = _read_dataset(old, name), _read_dataset(new, name)
        print(f"\nDataset {name}", *_dataset_lines(before, after, every_name), sep="\n  ")
        for protocol in sorted(before.protocols | after.protocols):
            common[protocol, name] = shared = common_test_set(before, after, protocol)
            print(f"  {_test_set_line(protocol, before.test_set(protocol), after.test_set(protocol), shared)}")
    if lines := list(_run_lines(old, new, common)):
        print("\nRuns, on their common test clips, with 95% intervals", *lines, sep="\n  ")


def _outputs(side: Revision, pattern: str) -> list[PurePosixPath]:
    return [path for path in map(PurePosixPath, side.outputs) if path.full_match(pattern)]


def _read_dataset(side: Revision, name: str) -> DatasetVersion:
    """Reads the dataset's small tables. A version may lack the dataset, or have run only its first stages."""
    paths = (f"data/{name}/{table}.parquet" for table in ("clips", "groups", "splits"))
    with TemporaryDirectory() as folder:
        clips, groups, splits = (side.fetch(path, Path(folder)) if path in side.outputs else None for path in paths)
        if not clips:
            return DatasetVersion.empty()
        rows = read_clips(clips)
        people = read_table(groups, ["clip_id", "person"]) if groups else rows.assign(person=rows["identity"])
        rows = rows.merge(people[["clip_id", "person"]], how="left", on="clip_id")
        return DatasetVersion(rows, read_table(splits) if splits else DatasetVersion.empty().splits)


def _dataset_lines(before: DatasetVersion, after: DatasetVersion, every_name: bool) -> list[str]:
    lines = []
    for change, names in list_changes(before, after).items():
        subject = change.subject if len(names) == 1 else PLURALS[change.subject]
        what = ", ".join(filter(None, [change.kind, change.detail]))
        shown = "".join(f"\n    {name}" for name in names) if every_name else f" {examples(names)}"
        lines.append(f"{len(names):,} {subject} {what} ({change.place}):{shown}")
    return lines or ["No clip or person changed."]


def _test_set_line(protocol: str, before: pd.DataFrame, after: pd.DataFrame, shared: pd.DataFrame) -> str:
    old, new, both = (rows["clip_id"].nunique() for rows in (before, after, shared))
    if len(before) == len(after) == len(shared):
        return f"The test sets of {protocol} are the same: {both:,} clips."
    return f"The test sets of {protocol} differ: {old:,} clips before, {new:,} after, {both:,} in common."


def _run_lines(old: Revision, new: Revision, common: CommonClips) -> Iterator[str]:
    for path in sorted({*_outputs(old, "results/scores/*"), *_outputs(new, "results/scores/*")}):
        hashes = old.outputs.get(str(path)), new.outputs.get(str(path))
        if not all(hashes) or hashes[0] == hashes[1]:
            yield f"{path.stem}: {'added' if not hashes[0] else 'removed' if not hashes[1] else 'the same scores'}"
            continue
        before, after = (_read_scores(side, str(path)) for side in (old, new))
        keys = [key for key in common if key in before and key in after]
        if not keys:
            yield f"{path.stem}: no dataset was scored in both versions"
        for key in keys:
            rows = [row for row in compare_scores(before[key], after[key], common[key]) if pd.notna(row["change"])]
            lines = [_comparison(row) for row in rows] or [
                "not comparable: no common clips of both classes, or constant scores"
            ]
            yield from (f"{path.stem} on {key[1]}: {line}" for line in lines)


def _read_scores(side: Revision, output: str) -> dict[Any, pd.DataFrame]:
    """Returns a run's clean test scores, by protocol and dataset."""
    with TemporaryDirectory() as folder:
        wanted = [("split", "==", "test"), ("condition", "==", CLEAN)]
        scores = read_table(side.fetch(output, Path(folder)), ["protocol", *COLUMNS], wanted)
    return dict(list(scores.groupby(["protocol", "dataset"])))


def _comparison(row: Mapping[str, Any]) -> str:
    low, high = row["change_low"], row["change_high"]
    interval = "too few people for an interval" if pd.isna(low) else f"{low:+z.3f} to {high:+z.3f}"
    return (
        f"{row['metric']} {row['before']:.3f} → {row['after']:.3f}, "
        f"change {row['change']:+z.3f} ({interval}), on {row['clips']:,} clips"
    )
