"""What the identity audit reports: a table of matches, a summary, and lines for the terminal."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from operadata.identities.links import DONOR, DUPLICATE, KINDS, MISFILED, SAME_PERSON, SOURCE, Match

MAX_NOTES = 10


def match_table(clips: pd.DataFrame, matches: Sequence[Match]) -> pd.DataFrame:
    """Return the matches as rows of `schemas.MATCHES`. A match across datasets gets a row in each."""
    dataset = clips.dataset.to_numpy()
    across = [match for match in matches if match.other >= 0 and dataset[match.row] != dataset[match.other]]
    mirrored = [match._replace(row=match.other, other=match.row) for match in across]
    found = pd.DataFrame(sorted([*matches, *mirrored]), columns=Match._fields)
    names = clips[["dataset", "clip_id", "identity"]].replace("", None)
    one, other = (names.reindex(found[side]).reset_index(drop=True) for side in ("row", "other"))
    sides = [found.kind.astype(str), one, other.add_prefix("other_"), found.similarity.astype("float32")]
    return pd.concat(sides, axis=1)


def summary(clips: pd.DataFrame, matches: pd.DataFrame, threshold: float | None) -> dict[str, Any]:
    """Return one dataset's `identities.json`. `threshold` is None if its faces were not compared."""
    sizes = clips.groupby("group").size()
    largest = int(max(sizes, default=0))
    return {
        "faces": "not checked" if threshold is None else "checked",
        "threshold": threshold,
        "groups": len(sizes),
        "largest_group": {
            "name": sizes.idxmax() if largest else None,
            "clips": largest,
            "share": round(largest / max(len(clips), 1), 4),
        },
        "assigned_identities": len({*clips.person} - {*clips.filed_as, ""}),
        "matches": {kind: int((matches.kind == kind).sum()) for kind in KINDS},
        "official_crossings": _crossings(clips[clips.official_split != ""], matches),
    }


def match_notes(matches: pd.DataFrame) -> list[str]:
    """Return one sentence for each match. A match across datasets is described only once."""
    lines = []
    for match in matches.fillna("").itertuples():
        if match.other_dataset and match.other_dataset < match.dataset:
            continue
        suffix = "" if match.other_dataset == match.dataset else f" of {match.other_dataset}"
        other = (match.other_identity or match.other_clip_id) + suffix
        if match.kind == DUPLICATE:
            text = f"{match.clip_id} is a duplicate of {match.other_clip_id}{suffix}"
        elif match.kind == SOURCE:
            text = f"{match.clip_id} looks made from {match.other_clip_id}"
        elif match.kind == DONOR:
            text = f"the fake {match.clip_id} shows the face of {other}"
        elif match.kind == MISFILED:
            looks = f"looks like {other}" if match.other_clip_id else "does not look like them"
            text = f"{match.clip_id} is filed under {match.identity} but {looks}"
        else:
            text = f"{match.identity or match.clip_id} and {other} look like one person"
        lines.append(f"{match.dataset}: {text} (cosine {match.similarity:.2f})")
    return lines


def truncated(lines: list[str], rest: str) -> list[str]:
    """Return the first lines, followed by a count of the rest."""
    return lines if len(lines) <= MAX_NOTES else [*lines[:MAX_NOTES], f"and {len(lines) - MAX_NOTES:,} more {rest}"]


def _crossings(clips: pd.DataFrame, matches: pd.DataFrame) -> dict[str, list[str]]:
    """Return the people, recordings and files that appear in more than one official split."""
    split = clips.official_split
    splits = dict(zip(clips.clip_id, split, strict=True))
    inner = matches[matches.dataset == matches.other_dataset]
    here, there = inner.clip_id.map(splits), inner.other_clip_id.map(splits)
    crossing = inner[here.notna() & there.notna() & (here != there)]
    aliases, copies = crossing[crossing.kind == SAME_PERSON], crossing[crossing.kind == DUPLICATE]
    people = _in_several_splits(pd.concat([clips.person, clips.donor]), pd.concat([split, split]))
    return {
        "identities": sorted({*people, *aliases.identity.dropna(), *aliases.other_identity.dropna()}),
        "origins": _in_several_splits(clips.origin, split),
        "files": sorted({*copies.clip_id, *copies.other_clip_id}),
    }


def _in_several_splits(names: pd.Series, splits: pd.Series) -> list[str]:
    counts = splits.groupby(names.to_numpy()).nunique()
    return sorted(set(counts.index[counts > 1]) - {""})
