"""The links between clips that need no face comparison: names, source clips, origins and copies."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from operadata.identities.overrides import Person

KINDS = SAME_PERSON, DUPLICATE, MISFILED, SOURCE, DONOR = "same person", "duplicate", "misfiled", "source", "donor"
"""The kinds of finding in `matches.parquet`."""
FACE_POSITION = r"@(-?[\d.]+),(-?[\d.]+)$"
"""The suffix of a `clip_id` whose manifest row gave a face position."""
SAME_PLACE = 0.03
"""The distance within which two face positions are the same, as a share of the picture's width."""


class Match(NamedTuple):
    """A finding about two rows of the study's clips. `other` is -1 if the clip matches nobody."""

    kind: str
    row: int
    other: int
    similarity: float


def components(n: int, pairs: Sequence[tuple[int, int]] | np.ndarray) -> np.ndarray:
    """Return the connected component of each of `n` nodes, given the edges."""
    one, other = np.asarray(pairs, int).reshape(-1, 2).T
    return connected_components(coo_array((np.ones(len(one), bool), (one, other)), shape=(n, n)), directed=False)[1]


def known_groups(
    clips: pd.DataFrame, copies: Sequence[Match], same: Sequence[tuple[Person, Person]]
) -> tuple[np.ndarray, dict[Person, int]]:
    """Return a group number for each clip and for each person, including donors who have no clips."""
    nodes: dict[tuple[str, ...], int] = {}

    def node(*key: str) -> int:
        return nodes.setdefault(key, len(clips) + len(nodes))

    pairs = [(copy.row, copy.other) for copy in copies]
    columns = ["dataset", "clip_id", "person", "donor", "source", "joining_origin"]
    for row, (dataset, clip_id, person, donor, source, origin) in enumerate(clips[columns].to_numpy().tolist()):
        keys = [("clip", dataset, clip_id), ("clip", dataset, source), ("person", dataset, person), ("origin", origin)]
        pairs += [(row, node(*key)) for key in keys if key[-1]]
        if donor:
            node("person", dataset, donor)
    pairs += [(node("person", *one), node("person", *other)) for one, other in same]
    pairs += _passages_of_unknown_people(clips)
    labels = components(len(clips) + len(nodes), pairs)
    return labels[: len(clips)], {(key[1], key[2]): int(labels[at]) for key, at in nodes.items() if key[0] == "person"}


def joining_origins(clips: pd.DataFrame, whole: Collection[str]) -> pd.Series:
    """Return each clip's `origin` where that makes one group, and otherwise an empty string.

    With one clip in each file, an origin is taken to show one person, as in the public datasets. One that has
    several passages in a file, or is in a dataset named in `whole`, is a recording with a cast.
    """
    shared = _sharing_a_file(clips)
    passages = shared[["file", "start_s", "end_s"]].join(shared.clip_id.str.extract(FACE_POSITION)).drop_duplicates()
    with_cast = clips.file.isin(passages.file[passages.file.duplicated()]) | clips.dataset.isin(whole)
    return clips.origin.mask(clips.origin.isin(clips.origin[with_cast]), "")


def exact_copies(clips: pd.DataFrame) -> list[Match]:
    """Return the clips that follow the same face through overlapping passages of the same file."""
    shared = _sharing_a_file(clips)
    position = shared.clip_id.str.extract(FACE_POSITION).astype(float)
    passages = pd.DataFrame(
        {
            "file": shared.file,
            "start": shared.start_s.fillna(0),
            "end": shared.end_s.fillna(np.inf),
            "x": position[0],
            "y": position[1],
            "tolerance": SAME_PLACE * shared.width.fillna(1000),
        }
    )
    copies = []
    overlapping: list[Any] = []
    for passage in passages.sort_values(["file", "start"], kind="stable").itertuples():
        overlapping = [
            earlier for earlier in overlapping if earlier.file == passage.file and earlier.end > passage.start
        ]
        # One partner is enough to join them, and a file copied n times would otherwise give n² findings.
        if original := next((earlier for earlier in overlapping if _same_place(earlier, passage)), None):
            copies.append(Match(DUPLICATE, passage.Index, original.Index, 1.0))
        overlapping.append(passage)
    return copies


def _same_place(one: Any, other: Any) -> bool:
    if np.isnan(one.x) or np.isnan(other.x):
        return np.isnan(one.x) and np.isnan(other.x)
    return np.hypot(one.x - other.x, one.y - other.y) <= one.tolerance


def _sharing_a_file(clips: pd.DataFrame) -> pd.DataFrame:
    return clips[(clips.file != "") & clips.file.duplicated(keep=False)]


def _passages_of_unknown_people(clips: pd.DataFrame) -> Iterator[tuple[int, int]]:
    """Yield pairs that link a file's `unknown` passages to each other, and to its person if it has only one."""
    shared = _sharing_a_file(clips)
    people = shared.known_as.mask(shared.known_as == "").groupby(shared.file).transform("nunique")
    linked = shared[shared.unknown | ((people == 1) & shared.file.isin(shared.file[shared.unknown]))]
    return zip(linked.index, linked.index.to_series().groupby(linked.file).transform("first"), strict=True)
