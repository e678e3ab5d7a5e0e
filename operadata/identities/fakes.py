"""Links fakes to the people they show, where the dataset's names and sources do not.

A fake's face may be its subject's or a donor's, so faces never merge two groups that both have real faces. A group
without one joins the face that most of its fakes show. Any other face in a fake makes its owner the fake's donor.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from operadata.clips import REAL
from operadata.identities.cues import Cues
from operadata.identities.duplicates import MIN_MOVEMENT_COSINE, same_length
from operadata.identities.faces import ASSIGNED, Faces
from operadata.identities.links import DONOR, SAME_PERSON, SOURCE, Match
from operadata.identities.similarity import Sets, cluster, cosines, means, nearest


@dataclass
class FakeLinks:
    """What the faces of fakes reveal. The keys are rows of the study's clips."""

    matches: list[Match] = field(default_factory=list)
    assigned: dict[int, str] = field(default_factory=dict)
    """The name given to each fake that had none."""
    donors: dict[int, int] = field(default_factory=dict)
    """For each fake with an unlisted donor, the clip that represents that donor's face."""


def link_sources(clips: pd.DataFrame, reals: Cues, fakes: Cues, sets: Sets, of_clip: np.ndarray) -> list[Match]:
    """Join each group that has no real clip to the real clip whose movement one of its fakes repeats.

    This finds the subject of a face swap, whose embedding shows only the donor.
    """
    group = sets.roots()[of_clip]
    orphans = fakes.select(~np.isin(group[fakes.rows], group[clips.label == REAL]))
    if not (orphans.movement.size and reals.movement.size):
        return []
    left, right, similarity = nearest(orphans.movement, reals.movement, MIN_MOVEMENT_COSINE)
    found = pd.DataFrame({"row": orphans.rows[left], "other": reals.rows[right], "similarity": similarity})
    found = found[same_length(clips, found.row.to_numpy(), found.other.to_numpy())]
    best = found[~pd.Index(group[found.row]).duplicated()]
    return [Match(SOURCE, *one) for one in best.itertuples(False) if sets.join(of_clip[one.row], of_clip[one.other])]


def faces_shown(
    fakes: Mapping[str, Cues], people: Mapping[str, Faces], thresholds: Mapping[str, float], orphan: np.ndarray
) -> pd.DataFrame:
    """Return `row`, `face` and `similarity` for each fake whose face is recognised, best match first.

    `face` is the clip that represents a person, in any dataset. Fakes marked in `orphan` have no real face in their
    group. Those that match nobody are clustered, so that people who appear only in fakes are recognised too.
    """
    galleries = list(people.values())
    parts = [pd.DataFrame({"row": [], "face": [], "similarity": []})]
    for name, threshold in thresholds.items():
        own = fakes[name].select(fakes[name].embedding.any(axis=1))
        if not len(own.rows):
            continue
        unmatched = orphan[own.rows]
        for gallery in galleries:
            if gallery.centres.shape[1] == own.embedding.shape[1]:
                left, right, similarity = nearest(own.embedding, gallery.centres, max(threshold, gallery.threshold))
                parts.append(pd.DataFrame({"row": own.rows[left], "face": gallery.representatives[right]}))
                parts[-1]["similarity"], unmatched[left] = similarity, False
        if unmatched.any():
            rest = own.select(unmatched)
            labels = cluster(rest.embedding, threshold)
            new = Faces(threshold, means(rest.embedding, labels), rest.rows[np.unique(labels, return_index=True)[1]])
            similarity = cosines(rest.embedding, np.arange(len(labels)), new.centres, labels)
            parts.append(
                pd.DataFrame({"row": rest.rows, "face": new.representatives[labels], "similarity": similarity})
            )
            galleries.append(new)
    shown = pd.concat(parts, ignore_index=True).astype({"row": int, "face": int})
    return shown.sort_values("similarity", ascending=False, kind="stable").drop_duplicates("row")


def link_faces(
    clips: pd.DataFrame, shown: pd.DataFrame, sets: Sets, members: pd.DataFrame, real_faces: np.ndarray
) -> FakeLinks:
    """Join the groups that have no real face, and infer unlisted donors.

    `members` gives three members of `sets` for each clip: its `subject`, its listed `donor` (or -1), and the `owner`
    of the face that it represents. `real_faces` holds the rows of the real clips that have an embedding.
    """
    links = FakeLinks()
    named = (clips.person != "").to_numpy()
    shown = shown.join(members[["subject", "donor"]], "row").join(members.owner, "face")
    # Named clips go first, so that unnamed ones take a name from them.
    shown = shown.iloc[np.argsort(~named[shown.row], kind="stable")]
    first_claim = {face: face for face in real_faces.tolist()}
    # Donors go first: a face that is the donor's says nothing about the subject.
    for role, kind in (("donor", DONOR), ("subject", SAME_PERSON)):
        for claim in _majority_faces(shown, role, sets.roots(), members.subject.to_numpy()[real_faces]).itertuples():
            member = getattr(claim, role)
            is_new = sets.root(member) != sets.root(claim.owner)
            if not sets.join(member, claim.owner):
                continue
            other = first_claim.setdefault(claim.face, claim.row)
            same_dataset = clips.dataset[other] == clips.dataset[claim.row]
            if is_new and other != claim.row and (role == "donor" or named[other] or not same_dataset):
                links.matches.append(Match(kind, claim.row, other, claim.similarity))
            if role == "subject" and not named[claim.row]:
                in_group = same_dataset and sets.root(members.subject[other]) == sets.root(member)
                namesake = other if in_group else claim.row
                links.assigned[claim.row] = clips.known_as[namesake] or ASSIGNED + clips.clip_id[namesake]

    roots = sets.roots()
    subjects = shown.assign(group=roots[shown.subject]).groupby("face").group.transform("nunique")
    seen_elsewhere = (subjects > 1) | shown.face.isin(first_claim)
    for fake in shown[_unexplained(shown, roots) & seen_elsewhere].itertuples():
        if not sets.kept_apart(fake.subject, fake.owner):
            if fake.row != fake.face:
                links.matches.append(Match(DONOR, fake.row, fake.face, fake.similarity))
            if fake.donor < 0:
                links.donors[fake.row] = fake.face
    return links


def _unexplained(shown: pd.DataFrame, roots: np.ndarray) -> np.ndarray:
    """Return whether each fake's face belongs to neither its subject's group nor its listed donor's."""
    owner = roots[shown.owner]
    return (owner != roots[shown.subject]) & ((shown.donor < 0).to_numpy() | (owner != roots[shown.donor]))


def _majority_faces(shown: pd.DataFrame, role: str, roots: np.ndarray, with_real_face: np.ndarray) -> pd.DataFrame:
    """Return the fakes that show the majority face of their subject's or donor's group, if it has no real face."""
    votes = shown[_unexplained(shown, roots) & (shown[role] >= 0)]
    votes = votes.assign(group=roots[votes[role]])
    votes = votes[~votes.group.isin(roots[with_real_face])]
    agreeing = votes.groupby(["group", "face"]).row.transform("size")
    return votes[agreeing > votes.groupby("group").row.transform("size") / 2]
