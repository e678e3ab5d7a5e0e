"""Groups every clip of a study, across its datasets."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from operadata import schemas
from operadata.clips import REAL
from operadata.common.tables import read_table
from operadata.identities.audit import match_notes, match_table, summary, truncated
from operadata.identities.block_assignment import assign_blocks
from operadata.identities.corrections import Correction
from operadata.identities.cues import Cues, read_cues
from operadata.identities.duplicates import duplicates
from operadata.identities.explanations import explain_joins
from operadata.identities.faces import ASSIGNED, Faces, audit_faces, shared_people
from operadata.identities.fakes import FakeLinks, faces_shown, link_faces, link_sources
from operadata.identities.footage import with_footage
from operadata.identities.links import SAME_PERSON, Match, exact_copies, joining_origins, known_groups
from operadata.identities.overrides import Overrides, Person, renamed_people, resolve
from operadata.identities.similarity import Sets
from operadata.identities.threshold import calibrate

TEXT_COLUMNS = ["clip_id", "path", "identity", "donor", "source", "origin", "official_split", "sha256", "member"]
NUMBER_COLUMNS = ["label", "start_s", "end_s", "duration_s", "width"]


@dataclass(frozen=True)
class Grouping:
    """The result of grouping. `groups`, `matches` and `audits` are keyed by dataset; `notes` are for the terminal."""

    groups: dict[str, pd.DataFrame]
    matches: dict[str, pd.DataFrame]
    audits: dict[str, dict[str, Any]]
    blocks: pd.DataFrame
    notes: list[str]


def group_study(
    datasets: Mapping[str, Path],
    blocks: pd.DataFrame,
    corrections: Sequence[Correction],
    models: str = "",
    whole: Collection[str] = (),
) -> Grouping:
    """Group the clips of all datasets, and give each group a block.

    Each path is a folder with `clips.parquet` and `cues`. `models` names the face model pack behind the embeddings,
    and `whole` the datasets whose recordings each stay in one split.
    """
    if not datasets:
        return Grouping({}, {}, {}, blocks, [])
    clips = with_footage(_read_clips(datasets), whole)
    overrides = resolve(clips, datasets, corrections)
    clips["person"] = clips["filed_as"] = renamed_people(clips, overrides.shows)
    cues = {name: read_cues(datasets[name] / "cues", clips[clips.dataset == name]) for name in sorted(datasets)}
    faces, suspected = _compare(clips, cues, overrides, models)
    thresholds = {
        name: faces[name].threshold if name in faces else _threshold_of_fakes(own, models)
        for name, own in cues.items()
        if own.embedding.any()
    }
    moved = {row: name for found in faces.values() for row, name in found.reassigned.items()}
    clips["person"] = clips["filed_as"] = renamed_people(clips, moved)
    clips["known_as"] = renamed_people(
        clips, {row: name for found in faces.values() for row, name in found.assigned.items()}
    )

    embedded = np.concatenate([own.rows[own.embedding.any(axis=1)] for own in cues.values()])
    clips["unknown"] = (clips.known_as == "") & (clips.source == "") & ~clips.index.isin(embedded)
    clips["joining_origin"] = joining_origins(clips, whole)
    copies = exact_copies(clips)
    of_clip, of_person = known_groups(clips, copies, overrides.same)
    sets, members = _sets(clips, of_clip, of_person, overrides)
    suspected = _join(clips, suspected, faces, overrides, sets, of_clip)
    links = _link_fakes(clips, cues, faces, thresholds, overrides, sets, members)
    clips["group"], clips["donor_group"] = _group_names(clips, sets.roots(), members, of_person, links.donors, blocks)
    clips["face_compared"] = clips.group.isin(clips.group[embedded])
    clips["person"] = renamed_people(clips.assign(person=clips.known_as), links.assigned)
    corrected = {person for pair in overrides.different for person in pair}
    corrected |= {(clips.dataset[row], name) for row, name in overrides.shows.items()}
    clips["block"], blocks, moves = assign_blocks(clips, blocks, corrected)

    table = match_table(clips, [*copies, *suspected, *links.matches])
    grouping = Grouping({}, {}, {}, blocks, overrides.notes)
    for name in datasets:
        own, matches = clips[clips.dataset == name], table[table.dataset == name].reset_index(drop=True)
        grouping.groups[name] = own[schemas.GROUPS.names].replace({"person": {"": None}}).reset_index(drop=True)
        grouping.matches[name] = matches
        grouping.audits[name] = summary(own, matches, thresholds.get(name))
        grouping.audits[name]["joins"] = explain_joins(name, clips, table, [one for one, _ in overrides.same])
        grouping.notes.extend(truncated(match_notes(matches), f"in {name}'s matches.parquet"))
        if name in faces and faces[name].reassigned:
            count = len(faces[name].reassigned)
            grouping.notes.append(f"{name}: {count:,} misfiled clips were moved to the people that they look like")
    grouping.notes.extend(truncated(moves, "moves in blocks.csv"))
    return grouping


def _read_clips(datasets: Mapping[str, Path]) -> pd.DataFrame:
    """Return the clips of all datasets as one sorted table, with empty strings for unknown text."""
    parts = [
        read_table(path / "clips.parquet", TEXT_COLUMNS + NUMBER_COLUMNS).assign(dataset=name)
        for name, path in datasets.items()
    ]
    clips = (
        pd.concat(parts).sort_values(["dataset", "clip_id"], ignore_index=True).fillna(dict.fromkeys(TEXT_COLUMNS, ""))
    )
    return clips.assign(person=clips.identity)


def _compare(
    clips: pd.DataFrame, cues: Mapping[str, Cues], overrides: Overrides, models: str
) -> tuple[dict[str, Faces], list[Match]]:
    """Return the people of each dataset, and the matches between faces and between re-encoded copies.

    Datasets are compared in pairs, so that adding a third does not change what two have in common.
    """
    real = (clips.label == REAL).to_numpy()
    faces = {}
    for name, own in cues.items():
        different = [(one[1], other[1]) for one, other in overrides.different if one[0] == other[0] == name]
        if found := audit_faces(clips, own.select(real[own.rows]), different, overrides.shows, models):
            faces[name] = found
    matches = [match for found in faces.values() for match in found.matches]
    matches += [match for pair in combinations(faces.values(), 2) for match in shared_people(*pair)]
    # A fake repeats its source's movement, so only those with no name and no source are checked for being copies.
    comparable = real | ((clips.identity == "") & (clips.source == "")).to_numpy()
    footage = [own.select(comparable[own.rows]) for own in cues.values()]
    matches += [match for pair in combinations_with_replacement(footage, 2) for match in duplicates(clips, *pair)]
    return faces, matches


def _threshold_of_fakes(cues: Cues, models: str) -> float:
    """Return the threshold of a dataset with no real faces. Its names are ignored, since a face may be a donor's."""
    embeddings = cues.embedding[cues.embedding.any(axis=1)]
    return calibrate(embeddings, np.full(len(embeddings), ""), models)


def _sets(
    clips: pd.DataFrame, of_clip: np.ndarray, of_person: dict[Person, int], overrides: Overrides
) -> tuple[Sets, pd.DataFrame]:
    """Return the sets to be joined, and each clip's `subject`, `donor` and face `owner` as members of them.

    A real clip's face is its subject's. A fake's could be anyone's, so it starts as a member of its own.
    """
    count = max([of_clip.max(initial=0), *of_person.values()]) + 1
    apart = [
        ([of_person[one]], [of_person[other]])
        for one, other in overrides.different
        if one in of_person and other in of_person
    ]
    donor = [of_person.get(person, -1) for person in zip(clips.dataset, clips.donor, strict=True)]
    owner = np.where(clips.label == REAL, of_clip, count + np.arange(len(clips)))
    return Sets(count + len(clips), apart), pd.DataFrame(
        {"subject": of_clip, "donor": donor, "owner": owner}, dtype=int
    )


def _join(
    clips: pd.DataFrame,
    suspected: list[Match],
    faces: dict[str, Faces],
    overrides: Overrides,
    sets: Sets,
    of_clip: np.ndarray,
) -> list[Match]:
    """Join the sets of matching clips, and return the matches that no correction confirms or rejects."""
    for found in faces.values():
        for row, namesake in found.name_sources:
            sets.join(of_clip[row], of_clip[namesake])
    people = list(zip(clips.dataset, clips.person, strict=True))
    reviewed = {frozenset(pair) for pair in (*overrides.same, *overrides.different)}
    unreviewed = []
    for match in sorted(suspected, key=lambda match: -match.similarity):
        if match.other >= 0 and not sets.join(of_clip[match.row], of_clip[match.other]):
            continue
        if match.kind != SAME_PERSON or frozenset((people[match.row], people[match.other])) not in reviewed:
            unreviewed.append(match)
    return unreviewed


def _link_fakes(
    clips: pd.DataFrame,
    cues: Mapping[str, Cues],
    faces: Mapping[str, Faces],
    thresholds: Mapping[str, float],
    overrides: Overrides,
    sets: Sets,
    members: pd.DataFrame,
) -> FakeLinks:
    """Link fakes by their movement and then by their faces. Those that a `shows` correction names are left alone."""
    real, of_clip = (clips.label == REAL).to_numpy(), members.subject.to_numpy()
    uncorrected_fake = ~real & ~clips.index.isin(overrides.shows)
    fakes = {name: own.select(uncorrected_fake[own.rows]) for name, own in cues.items()}
    sources = [
        match
        for name, own in cues.items()
        for match in link_sources(clips, own.select(real[own.rows]), fakes[name], sets, of_clip)
    ]
    real_faces = np.concatenate([own.rows[real[own.rows] & own.embedding.any(axis=1)] for own in cues.values()])
    group = sets.roots()[of_clip]
    shown = faces_shown(fakes, faces, thresholds, orphan=~np.isin(group, group[real_faces]))
    links = link_faces(clips, shown, sets, members, real_faces)
    links.matches += sources
    return links


def _group_names(
    clips: pd.DataFrame,
    roots: np.ndarray,
    members: pd.DataFrame,
    of_person: dict[Person, int],
    inferred_donors: dict[int, int],
    blocks: pd.DataFrame,
) -> tuple[list[str], pd.Series]:
    """Return the name of each clip's group and of its donor's group.

    A group keeps its name in `blocks`. A new one is named after its first person, or else its first clip.
    """
    candidates = [(f"{dataset}/{name}", member) for (dataset, name), member in sorted(of_person.items())]
    candidates += zip(clips.dataset + "/clip:" + clips.clip_id, members.subject, strict=True)
    candidates += zip(clips.dataset + f"/{ASSIGNED}" + clips.clip_id, members.owner, strict=True)
    recorded = set(blocks.get("group", ()))
    candidates.sort(key=lambda item: item[0] not in recorded)
    names = {roots[member]: name for name, member in reversed(candidates)}
    donor = members.donor.to_numpy(copy=True)
    donor[list(inferred_donors)] = members.owner[list(inferred_donors.values())]
    donor_names = [names[roots[member]] if member >= 0 else None for member in donor]
    return [names[root] for root in roots[members.subject]], pd.Series(donor_names, dtype=str)
