"""Grouping every clip of a study, across its datasets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from operadata import schemas
from operadata.common.tables import read_table
from operadata.identities.audit import match_notes, match_table, shortened, summary
from operadata.identities.block_assignment import deal
from operadata.identities.corrections import Correction
from operadata.identities.cues import Cues, read_cues
from operadata.identities.duplicates import duplicates
from operadata.identities.faces import Faces, audit_faces, shared_people
from operadata.identities.links import Match, certain_sets, copies_of
from operadata.identities.similarity import Sets
from operadata.identities.verdicts import Person, Verdicts, refiled, resolve

TEXTS = ["clip_id", "identity", "donor", "source", "origin", "official_split", "sha256", "member"]
NUMBERS = ["label", "start_s", "end_s", "duration_s", "width"]


@dataclass(frozen=True)
class Grouping:
    """By dataset: rows of `schemas.GROUPS` and `schemas.MATCHES`, and the audit's summary."""

    groups: dict[str, pd.DataFrame]
    matches: dict[str, pd.DataFrame]
    audits: dict[str, dict[str, Any]]
    blocks: pd.DataFrame
    notes: list[str]


def group_study(datasets: Mapping[str, Path], blocks: pd.DataFrame, corrections: Sequence[Correction]) -> Grouping:
    """Each path is a folder with `clips.parquet` and `cues`."""
    if not datasets:
        return Grouping({}, {}, {}, blocks, [])
    clips = _read_clips(datasets)
    verdicts = resolve(clips, datasets, corrections)
    clips["person"] = clips["filed_as"] = refiled(clips, verdicts.shows)
    cues = {name: read_cues(datasets[name] / "cues", clips[clips.dataset == name]) for name in sorted(datasets)}
    faces, suspected = _compare(clips, cues, verdicts)
    moved = {row: name for found in faces.values() for row, name in found.refiled.items()}
    clips["person"] = clips["filed_as"] = refiled(clips, moved)

    copies = copies_of(clips)
    of_clip, of_person, suspected = _join(clips, copies, suspected, faces, verdicts)
    names = _group_names(clips, of_clip, of_person, blocks)
    clips["group"] = [names[label] for label in of_clip.tolist()]
    embedded = np.concatenate([own.rows[own.embedding.any(axis=1)] for own in cues.values()])
    clips["face_compared"] = np.isin(of_clip, of_clip[embedded])
    donors = zip(clips.dataset, clips.donor, strict=True)
    clips["donor_group"] = pd.array([names[of_person[donor]] if donor[1] else None for donor in donors], dtype=str)
    clips["person"] = refiled(clips, {row: name for found in faces.values() for row, name in found.assigned.items()})
    corrected = {person for pair in verdicts.different for person in pair}
    corrected |= {(clips.dataset[row], name) for row, name in verdicts.shows.items()}
    clips["block"], blocks, moves = deal(clips, blocks, corrected)

    table = match_table(clips, [*copies, *suspected])
    grouping = Grouping({}, {}, {}, blocks, verdicts.notes)
    for name in datasets:
        own, matches = clips[clips.dataset == name], table[table.dataset == name].reset_index(drop=True)
        grouping.groups[name] = own[schemas.GROUPS.names].replace({"person": {"": None}}).reset_index(drop=True)
        grouping.matches[name] = matches
        grouping.audits[name] = summary(own, matches, faces.get(name))
        grouping.notes.extend(shortened(match_notes(matches), f"in {name}'s matches.parquet"))
        if name in faces and faces[name].refiled:
            count = len(faces[name].refiled)
            grouping.notes.append(f"{name}: {count:,} misfiled clips were put with the people that they look like")
    grouping.notes.extend(shortened(moves, "moves in blocks.csv"))
    return grouping


def _read_clips(datasets: Mapping[str, Path]) -> pd.DataFrame:
    """In one table and a fixed order, with unknown text empty."""
    parts = [
        read_table(path / "clips.parquet", TEXTS + NUMBERS).assign(dataset=name) for name, path in datasets.items()
    ]
    clips = pd.concat(parts).sort_values(["dataset", "clip_id"], ignore_index=True).fillna(dict.fromkeys(TEXTS, ""))
    # The members of an archive share its hash and nothing else.
    return clips.assign(person=clips.identity, file=(clips.sha256 + clips.member).where(clips.sha256 != "", ""))


def _compare(clips: pd.DataFrame, cues: Mapping[str, Cues], verdicts: Verdicts) -> tuple[dict[str, Faces], list[Match]]:
    """Datasets are compared in pairs, so that a third has no bearing on what two have in common."""
    faces = {}
    for name in cues:
        different = [(one[1], other[1]) for one, other in verdicts.different if one[0] == other[0] == name]
        if found := audit_faces(clips, cues[name], different, verdicts.shows):
            faces[name] = found
    matches = [match for found in faces.values() for match in found.matches]
    matches += [match for pair in combinations(faces.values(), 2) for match in shared_people(*pair)]
    matches += [match for pair in combinations_with_replacement(cues.values(), 2) for match in duplicates(clips, *pair)]
    return faces, matches


def _join(
    clips: pd.DataFrame, copies: list[Match], suspected: list[Match], faces: dict[str, Faces], verdicts: Verdicts
) -> tuple[np.ndarray, dict[Person, int], list[Match]]:
    """The group of each clip and each person, and the suspected matches that no correction settles."""
    of_clip, of_person = certain_sets(clips, copies, verdicts.same)
    apart = [
        ([of_person[one]], [of_person[other]])
        for one, other in verdicts.different
        if one in of_person and other in of_person
    ]
    sets = Sets(max([of_clip.max(initial=0), *of_person.values()]) + 1, apart)
    for row, head in (tie for found in faces.values() for tie in found.ties):
        sets.join(of_clip[row], of_clip[head])
    people = list(zip(clips.dataset, clips.person, strict=True))
    settled = {frozenset(pair) for pair in (*verdicts.same, *verdicts.different)}
    standing = []
    for match in sorted(suspected, key=lambda match: -match.similarity):
        if match.other >= 0 and not sets.join(of_clip[match.row], of_clip[match.other]):
            continue
        if match.kind != "same person" or frozenset((people[match.row], people[match.other])) not in settled:
            standing.append(match)
    roots = sets.roots()
    return roots[of_clip], {person: int(roots[label]) for person, label in of_person.items()}, standing


def _group_names(
    clips: pd.DataFrame, of_clip: np.ndarray, of_person: dict[Person, int], blocks: pd.DataFrame
) -> dict[int, str]:
    """A group keeps the name in `blocks`, or else takes that of its first person or, with none, its first clip."""
    names = [(f"{dataset}/{name}", label) for (dataset, name), label in sorted(of_person.items())]
    names += zip(clips.dataset + "/clip:" + clips.clip_id, of_clip.tolist(), strict=True)
    recorded = set(blocks.get("group", ()))
    names.sort(key=lambda item: item[0] not in recorded)
    return {label: name for name, label in reversed(names)}
