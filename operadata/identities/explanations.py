"""Says what joined a group's people, for the error about too few groups."""

from collections.abc import Iterator, Sequence

import pandas as pd

from operadata.identities.links import DUPLICATE, MISFILED, SAME_PERSON, SOURCE
from operadata.identities.overrides import Person
from operadata.layouts.listing import examples

THEN_REASSIGN = "and delete blocks.csv, which holds them in one block"


def explain_joins(dataset: str, clips: pd.DataFrame, matches: pd.DataFrame, same: Sequence[Person]) -> str:
    """Return each kind of link in the dataset's group with the most people, and its remedy. Empty if there is none.

    `clips` and `matches` cover the study. `same` holds the first name of each `same` correction.
    """
    listed_as = clips.filed_as.where(clips.filed_as != "", clips.source.where(clips.source != "", clips.clip_id))
    clips = clips.assign(listed_as=clips.dataset + "/" + listed_as)
    sizes = clips[clips.dataset == dataset].groupby("group")[["person", "listed_as"]].nunique()
    if not (sizes.listed_as > 1).any():
        return ""
    name = sizes.sort_values(["person", "listed_as"], ascending=False, kind="stable").index[0]
    group = clips[clips.group == name]
    people = sizes.person[name]
    size = f"{people} identities" if people > 1 else f"{(group.dataset == dataset).sum():,} clips"
    links = _links(dataset, group, matches.merge(group[["dataset", "clip_id"]]), same)
    return " ".join([f"The group {name} joins {size}.", *links])


def _links(dataset: str, group: pd.DataFrame, matches: pd.DataFrame, same: Sequence[Person]) -> Iterator[str]:
    def shared(rows: pd.DataFrame, column: str) -> pd.DataFrame:
        """Return the rows whose value in `column` is also somebody else's."""
        rows = rows[rows[column] != ""]
        return rows[rows.groupby(column).listed_as.transform("nunique") > 1]

    def pairs(*kinds: str) -> str:
        found = matches[matches.kind.isin(kinds) & (matches.dataset == dataset)].dropna(subset="other_clip_id")
        sides = [found[f"{side}identity"].fillna(found[f"{side}clip_id"]) for side in ("", "other_")]
        return examples({f"{one} with {other}" for one, other in zip(*sides, strict=True) if one != other})

    if len(rows := shared(group, "joining_origin")):
        yield (
            f"Its clips share the origin {examples(set(rows.origin))}. To keep each origin in one split without "
            f"joining its people, set datasets.{dataset}.whole_recordings: true; or empty the column origin. "
            f"Do either {THEN_REASSIGN}."
        )
    if len(rows := shared(group[group.unknown], "file")):
        yield (
            f"Passages of {examples(set(rows.path))} have neither names nor face embeddings, so they may all show one "
            f"person. Name them, or use faces.detector: insightface with match_faces on, {THEN_REASSIGN}."
        )
    reals = group.set_index(["dataset", "clip_id"]).listed_as
    theirs = reals.reindex(pd.MultiIndex.from_frame(group[["dataset", "source"]])).set_axis(group.index)
    misnamed = group[(group.filed_as != "") & theirs.notna() & (theirs != group.listed_as)]
    if sources := {*misnamed.source, *shared(group[group.filed_as != ""], "source").source}:
        yield (
            f"The source {examples(sources)} and its fakes have different identities. A fake's identity is its "
            "source's, and the person who lent the face is its donor."
        )
    if found := pairs(DUPLICATE, SOURCE):
        yield (
            f"The same footage joins {found}. If they are different people in one picture, give each passage its "
            f"face_x and face_y, {THEN_REASSIGN}."
        )
    if found := pairs(SAME_PERSON, MISFILED):
        yield (
            f"Face matching joins {found} (see matches.parquet). If that is wrong, mark them as different in "
            "corrections.csv."
        )
    recognised = group[(group.filed_as == "") & (group.source == "") & (group.person != "")]
    if recognised.person.duplicated().any():
        yield f"{len(recognised):,} unnamed clips were grouped by their faces. If that is wrong, name them."
    if named := set(same) & set(zip(group.dataset, group.filed_as, strict=True)):
        yield f"A `same` line in corrections.csv joins {examples({name for _, name in named})} to another name."
