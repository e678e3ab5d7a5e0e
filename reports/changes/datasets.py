"""Compares two versions of a dataset: its clips, its people and its test sets."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import pandas as pd

from operadata.identities.frozen import TEST_COLUMNS, tested_clips

DROPPED = "dropped"
LABELS = {0: "real", 1: "fake"}


@dataclass(frozen=True)
class DatasetVersion:
    clips: pd.DataFrame
    """One row per clip, with `clip_id`, `label`, `method`, `person` and `content`."""
    splits: pd.DataFrame
    """One row per `protocol`, `fold` and `clip_id`, with its `split`."""

    @classmethod
    def empty(cls) -> DatasetVersion:
        clips = pd.DataFrame(columns=["clip_id", "label", "method", "person", "content"])
        return cls(clips, pd.DataFrame(columns=["protocol", "fold", "clip_id", "split"]))

    @property
    def protocols(self) -> set[str]:
        return set(self.splits["protocol"].unique())

    def test_set(self, protocol: str) -> pd.DataFrame:
        return tested_clips(self.splits[self.splits["protocol"] == protocol], self.clips)

    def places(self, protocols: Collection[str]) -> dict[str, str]:
        """Describes each clip's splits under these protocols, as in `main: test in fold 1, val in fold 0`."""
        splits = self.splits[self.splits["protocol"].isin(protocols)]
        table = splits.pivot(index="clip_id", columns=["protocol", "fold"], values="split").sort_index(axis=1)
        table = table.reindex(self.clips["clip_id"]).fillna(DROPPED)
        describe = cache(lambda row: _describe(list(table.columns), row))
        return dict(zip(table.index, map(describe, map(tuple, table.to_numpy())), strict=True))


@dataclass(frozen=True)
class Change:
    subject: str
    """`clip` or `person`."""
    kind: str
    """`added`, `removed`, `relabelled`, `replaced` or `moved`."""
    place: str
    """Its splits or, if it moved, its old and new ones."""
    detail: str = ""


def list_changes(old: DatasetVersion, new: DatasetVersion) -> dict[Change, list[str]]:
    """Returns the names of the clips or people that each change applies to."""
    found = defaultdict(list)
    for change, name in sorted(_changes(old, new), key=lambda item: (*vars(item[0]).values(), item[1])):
        found[change].append(name)
    return found


def common_test_set(old: DatasetVersion, new: DatasetVersion, protocol: str) -> pd.DataFrame:
    """Returns the clips that both versions test in the same fold, with the same label and content."""
    return old.test_set(protocol).merge(new.test_set(protocol), on=TEST_COLUMNS)


def _changes(old: DatasetVersion, new: DatasetVersion) -> Iterator[tuple[Change, str]]:
    before, after = (side.clips.set_index("clip_id").fillna({"method": "", "person": ""}) for side in (old, new))
    was, now = old.places(old.protocols), new.places(new.protocols)
    for kind, own, other, places in (("removed", before, after, was), ("added", after, before, now)):
        yield from ((Change("clip", kind, places[name]), name) for name in own.index.difference(other.index))
        people = own["person"][~own["person"].isin([*other["person"], ""])]
        yield from {(Change("person", kind, places[name]), person) for name, person in people.items()}

    shared = before.index.intersection(after.index)
    before, after = (side.assign(label=side["label"].map(LABELS)).loc[shared] for side in (before, after))
    for column in ("label", "method", "person"):
        for name in shared[before[column] != after[column]]:
            detail = f"{column} {before.at[name, column] or 'none'} → {after.at[name, column] or 'none'}"
            yield Change("clip", "relabelled", now[name], detail), name
    yield from ((Change("clip", "replaced", now[name]), name) for name in shared[before["content"] != after["content"]])

    # A protocol that only one version has moves nobody.
    was, now = (side.places(old.protocols & new.protocols) for side in (old, new))
    moves = {name: f"{was[name]} → {now[name]}" for name in shared if was[name] != now[name]}
    yield from ((Change("clip", "moved", move), name) for name, move in moves.items())
    same_person = after["person"][(before["person"] == after["person"]) & (after["person"] != "")]
    yield from {
        (Change("person", "moved", moves[name]), person) for name, person in same_person.items() if name in moves
    }


def _describe(folds: Sequence[tuple[str, int]], splits: Sequence[str]) -> str:
    """Names the splits under each protocol. Where they differ between folds, training is left unsaid."""
    by_protocol: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for (protocol, fold), split in zip(folds, splits, strict=True):
        by_protocol[protocol][split].append(str(fold))
    parts = []
    for protocol, own in by_protocol.items():
        named = [f"{split} in fold {' and '.join(own[split])}" for split in ("test", "val", DROPPED) if split in own]
        parts.append(f"{protocol}: {', '.join(own if len(own) == 1 else named)}")
    return "; ".join(parts) or "not split"
