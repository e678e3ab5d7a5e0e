"""Compares real faces, to find people with two names, find misfiled clips, and name unnamed clips."""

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
"""Misfiled clips may join this many names. In longer chains they are reassigned, or a few would join everyone."""


@dataclass
class Faces:
    """The people found in one dataset. Clips are identified by their row in the study's clips."""

    threshold: float
    centres: np.ndarray
    representatives: np.ndarray
    """The row of one clip for each centre."""
    matches: list[Match] = field(default_factory=list)
    assigned: dict[int, str] = field(default_factory=dict)
    reassigned: dict[int, str] = field(default_factory=dict)
    name_sources: list[tuple[int, int]] = field(default_factory=list)
    """Pairs of a clip that was assigned a name and the clip that the name came from."""


def audit_faces(
    clips: pd.DataFrame, cues: Cues, different: Sequence[tuple[str, str]], corrected: Collection[int], models: str
) -> Faces | None:
    """Cluster one dataset's faces into people, and compare them with its names. Return None without embeddings.

    `different` holds pairs of names to keep apart, and `corrected` the rows that a `shows` correction names.
    """
    names = clips.person.to_numpy()[cues.rows]
    usable, is_corrected = cues.embedding.any(axis=1), np.isin(cues.rows, list(corrected))
    # Corrections override faces, so a corrected clip is compared only if its name has no other clip.
    usable &= ~(is_corrected & pd.Series(names).isin(names[usable & ~is_corrected]).to_numpy())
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
    own["representative"], own["known_as"] = faces.row.to_numpy()[leader], faces.name.to_numpy()[leader]
    own["similarity"] = cosines(embeddings, np.arange(len(own)), vectors, leader)
    main_face = own.name.map(pd.Series(faces.index[faces.main], faces.name[faces.main]))
    own["to_main_face"] = cosines(embeddings, np.arange(len(own)), vectors, main_face.fillna(own.face).to_numpy(int))
    _assign_names(result, own[~own.named], clips.clip_id.to_numpy())
    _report_named(result, own[own.named])
    return result


def shared_people(one: Faces, other: Faces) -> list[Match]:
    """Return a match for each person who appears in both datasets."""
    if one.centres.shape[1] != other.centres.shape[1]:
        return []
    threshold = max(one.threshold, other.threshold)
    left, right, forward = nearest(one.centres, other.centres, threshold)
    # `nearest` keeps only the best match, so search back too: two people of `other` may match one of `one`.
    matched = np.unique(left)
    back_right, back_left, back = nearest(other.centres, one.centres[matched], threshold)
    rows = one.representatives[np.concatenate([left, matched[back_left]])].tolist()
    others = other.representatives[np.concatenate([right, back_right])].tolist()
    found = dict(zip(zip(rows, others, strict=True), [*forward.tolist(), *back.tolist()], strict=True))
    return [Match(SAME_PERSON, *pair, similarity) for pair, similarity in found.items()]


def _faces_by_name(embeddings: np.ndarray, names: np.ndarray, threshold: float) -> np.ndarray:
    """Return labels 0..k-1: one for each distinct face under a name, and one for each unnamed clip."""
    labels = np.arange(len(names))
    for name, members in pd.Series(names).groupby(names).indices.items():
        if name and len(members) > 1:
            own = embeddings[members]
            mean_to_others = (own @ own.sum(axis=0) - 1) / (len(own) - 1)
            parts = np.zeros(len(own), int) if mean_to_others.min() >= threshold else cluster(own, threshold)
            labels[members] = members[parts]
    return pd.factorize(labels)[0]


def _assign_names(result: Faces, unnamed: pd.DataFrame, clip_ids: np.ndarray) -> None:
    """Give each unnamed clip its cluster's name, or `face:<clip_id>` if the cluster has none."""
    for row, representative, name, similarity in (
        unnamed[["row", "representative", "known_as", "similarity"]].to_numpy().tolist()
    ):
        result.assigned[row] = name or ASSIGNED + clip_ids[representative]
        result.name_sources.append((row, representative))
        if name:
            result.matches.append(Match(SAME_PERSON, row, representative, similarity))


def _report_named(result: Faces, named: pd.DataFrame) -> None:
    """Record the names that share a face, and the clips that do not look like their name."""
    elsewhere = named.name != named.known_as
    misfiled = named[elsewhere & ~named.main]
    # A change of make-up can take a clip below the threshold; only one as far off as a stranger is reported.
    strangers = named[~elsewhere & (named.to_main_face < result.threshold / 2)]
    for kind, found in (
        (SAME_PERSON, named[elsewhere & named.main].drop_duplicates("face")),
        (MISFILED, misfiled),
        (MISFILED, strangers.assign(representative=-1, similarity=strangers.to_main_face)),
    ):
        result.matches += [
            Match(kind, *values) for values in found[["row", "representative", "similarity"]].itertuples(False)
        ]
    pairs, people = pd.factorize(misfiled[["name", "known_as"]].to_numpy().ravel())
    chains = components(len(people), pairs)
    chained = misfiled[np.bincount(chains)[chains[pairs[::2]]] > LONGEST_CHAIN]
    result.reassigned = dict(zip(chained.row, chained.known_as, strict=True))
