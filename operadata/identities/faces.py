"""Comparing faces: one person under two names, a clip under the wrong name, and names for clips that have none."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from operadata.identities.cues import Cues
from operadata.identities.links import MISFILED, SAME_PERSON, Match, components
from operadata.identities.similarity import cluster, cosines, means, nearest
from operadata.identities.threshold import calibrate

ASSIGNED = "face:"
LONGEST_CHAIN = 8
"""Misfiled clips may tie this many names together. Beyond it they are refiled, or 1% of them would join everyone."""


@dataclass
class Faces:
    """One dataset's people as their faces tell them apart. Clips are rows of the study's clips."""

    threshold: float
    centres: np.ndarray
    heads: np.ndarray
    """A clip for each centre."""
    matches: list[Match] = field(default_factory=list)
    assigned: dict[int, str] = field(default_factory=dict)
    refiled: dict[int, str] = field(default_factory=dict)
    ties: list[tuple[int, int]] = field(default_factory=list)
    """Each clip with an assigned name, and the clip that it is named after."""


def audit_faces(
    clips: pd.DataFrame, cues: Cues, different: Sequence[tuple[str, str]], corrected: Collection[int], models: str
) -> Faces | None:
    """None without embeddings."""
    names = clips.person.to_numpy()[cues.rows]
    usable, settled = cues.embedding.any(axis=1), np.isin(cues.rows, list(corrected))
    # The user's word on a clip is final, so its face speaks only for a name that has no other.
    usable &= ~(settled & pd.Series(names).isin(names[usable & ~settled]).to_numpy())
    if not usable.any():
        return None
    embeddings = cues.embedding if usable.all() else cues.embedding[usable]
    rows, names = cues.rows[usable], names[usable]
    threshold = calibrate(embeddings, names, models)

    face_of = _faces_by_name(embeddings, names, threshold)
    vectors = means(embeddings, face_of)
    faces = pd.DataFrame({"row": rows, "name": names}).groupby(face_of).first().assign(clips=np.bincount(face_of))
    faces["named"] = faces.name != ""
    faces["share"] = (faces.clips / faces.groupby("name").clips.transform("sum")).where(faces.named, 0)
    faces["main"] = faces.share > 0.5
    mentioned = {name: np.flatnonzero(faces.name == name).tolist() for pair in different for name in pair}
    faces["person"] = cluster(vectors, threshold, [(mentioned[one], mentioned[other]) for one, other in different])
    ranked = faces.sort_values(["named", "main", "clips", "share"], ascending=False, kind="stable")
    leaders = ranked.drop_duplicates("person").sort_values("person")
    result = Faces(threshold, means(vectors, faces.person.to_numpy()), leaders.row.to_numpy())

    own = faces.iloc[face_of].assign(row=rows, face=face_of).reset_index(drop=True)
    leader = leaders.index.to_numpy()[own.person]
    own["head"], own["known_as"] = faces.row.to_numpy()[leader], faces.name.to_numpy()[leader]
    own["similarity"] = cosines(embeddings, np.arange(len(own)), vectors, leader)
    usual = own.name.map(pd.Series(faces.index[faces.main], faces.name[faces.main]))
    own["likeness"] = cosines(embeddings, np.arange(len(own)), vectors, usual.fillna(own.face).to_numpy(int))
    _name_the_unnamed(result, own[~own.named], clips.clip_id.to_numpy())
    _judge_the_named(result, own[own.named])
    return result


def shared_people(one: Faces, other: Faces) -> list[Match]:
    """The people who are in both datasets."""
    if one.centres.shape[1] != other.centres.shape[1]:
        return []
    threshold = max(one.threshold, other.threshold)
    left, right, forth = nearest(one.centres, other.centres, threshold)
    # Each side keeps only its best match, so two people of `other` who match one of `one` need a look back.
    matched = np.unique(left)
    back_right, back_left, back = nearest(other.centres, one.centres[matched], threshold)
    rows = one.heads[np.concatenate([left, matched[back_left]])].tolist()
    others = other.heads[np.concatenate([right, back_right])].tolist()
    found = dict(zip(zip(rows, others, strict=True), [*forth.tolist(), *back.tolist()], strict=True))
    return [Match(SAME_PERSON, *pair, similarity) for pair, similarity in found.items()]


def _faces_by_name(embeddings: np.ndarray, names: np.ndarray, threshold: float) -> np.ndarray:
    """Labels 0..k-1: one for each distinct face filed under a name, and one for each clip that has no name."""
    labels = np.arange(len(names))
    for name, members in pd.Series(names).groupby(names).indices.items():
        if name and len(members) > 1:
            own = embeddings[members]
            to_the_rest = (own @ own.sum(axis=0) - 1) / (len(own) - 1)
            parts = np.zeros(len(own), int) if to_the_rest.min() >= threshold else cluster(own, threshold)
            labels[members] = members[parts]
    return pd.factorize(labels)[0]


def _name_the_unnamed(result: Faces, unnamed: pd.DataFrame, clip_ids: np.ndarray) -> None:
    for row, head, name, similarity in unnamed[["row", "head", "known_as", "similarity"]].to_numpy().tolist():
        result.assigned[row] = name or ASSIGNED + clip_ids[head]
        result.ties.append((row, head))
        if name:
            result.matches.append(Match(SAME_PERSON, row, head, similarity))


def _judge_the_named(result: Faces, named: pd.DataFrame) -> None:
    elsewhere = named.name != named.known_as
    misfiled = named[elsewhere & ~named.main]
    # A change of make-up can take a clip below the threshold; only one as far off as a stranger is reported.
    strangers = named[~elsewhere & (named.likeness < result.threshold / 2)]
    for kind, found in (
        (SAME_PERSON, named[elsewhere & named.main].drop_duplicates("face")),
        (MISFILED, misfiled),
        (MISFILED, strangers.assign(head=-1, similarity=strangers.likeness)),
    ):
        result.matches += [Match(kind, *values) for values in found[["row", "head", "similarity"]].itertuples(False)]
    pairs, people = pd.factorize(misfiled[["name", "known_as"]].to_numpy().ravel())
    chains = components(len(people), pairs)
    chained = misfiled[np.bincount(chains)[chains[pairs[::2]]] > LONGEST_CHAIN]
    result.refiled = dict(zip(chained.row, chained.known_as, strict=True))
