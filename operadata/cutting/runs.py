"""Divides a track into runs that each show one person in one shot."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

import numpy as np

from operadata.common.errors import InputError
from operadata.cutting.following import DETECT_EVERY, Sighting, Track
from operadata.cutting.shots import IN_TRANSITION
from operadata.faces.finders import Finder
from operadata.faces.geometry import Face
from operadata.faces.tracking import SAME_EMBEDDING, look

EMBED_EVERY = 8
"""Of a run's sightings, the ends and at least one in this many are embedded."""
CHANGED_LOOK = 0.75
"""Both sides of a step are also embedded if their `look`s have a lower cosine, or if the face was lost between."""
SMOOTHING = 2
UNMIXED, MAX_MIXED = 0.6, 4
"""Beside a dissolve, a face must have this cosine with its own embedding from that many sightings further off."""


def within_shots(track: Track, shots: np.ndarray) -> Iterator[tuple[str | None, list[Sighting]]]:
    """Yields the track's stretches within each shot, with the fault that most of their neighbouring faces have."""
    for shot, members in groupby(track.sightings, lambda sighting: shots[sighting.sample]):
        sightings = list(members) if shot != IN_TRANSITION else []
        around = (sightings[max(0, row - SMOOTHING) : row + SMOOTHING + 1] for row in range(len(sightings)))
        faults = [Counter(sighting.fault for sighting in near).most_common(1)[0][0] for near in around]
        for fault, rows in groupby(range(len(sightings)), faults.__getitem__):
            yield fault, [sightings[row] for row in rows]


def unmixed(sightings: list[Sighting], shots: np.ndarray, finder: Finder) -> tuple[int, int]:
    """Returns the first and last row that no neighbouring dissolve reaches. Movement can hide part of a dissolve."""
    last = len(sightings) - 1
    reach = min(MAX_MIXED, last // 2)

    def mixed(rows: list[Sighting]) -> int:
        sample = rows[0].sample
        if IN_TRANSITION not in shots[max(0, sample - DETECT_EVERY) : sample + DETECT_EVERY + 1]:
            return 0
        alike = (row for row in range(reach) if _embed(rows[row], finder) @ _embed(rows[reach], finder) >= UNMIXED)
        return next(alike, reach)

    return mixed(sightings), last - mixed(sightings[::-1])


def by_person(sightings: list[Sighting], finder: Finder) -> Iterator[tuple[list[Sighting], np.ndarray]]:
    """Yields the runs that show one person each, with the sum of their embeddings.

    This catches what shot detection misses, and one singer stepping in front of another.
    """
    whole = Face.filling(*sightings[0].crop.shape[:2])
    looks = np.stack([look(sighting.crop, whole) for sighting in sightings])
    lost = np.diff([sighting.sample for sighting in sightings]) > DETECT_EVERY
    likeness = np.einsum("ij,ij->i", looks[:-1], looks[1:])
    steps = np.flatnonzero(lost | (likeness < CHANGED_LOOK)).tolist()
    embedded: dict[int, np.ndarray] = {}

    def embed(*rows: int) -> None:
        embedded.update({row: _embed(sightings[row], finder) for row in rows})

    last = len(sightings) - 1
    embed(*np.linspace(0, last, -(-last // EMBED_EVERY) + 1).round().astype(int).tolist())
    embed(*steps, *(step + 1 for step in steps))
    pending = [(0, last)]
    while pending:
        first, last = pending.pop()
        embed(first, last)
        rows = sorted(row for row in embedded if first <= row <= last)
        embeddings = np.stack([embedded[row] for row in rows])
        if (change := _change_of_person(embeddings)) is None:
            yield sightings[first : last + 1], embeddings.sum(axis=0)
        elif (after := rows[change + 1]) - (before := rows[change]) > 1:
            embed((before + after) // 2)
            pending.append((first, last))
        else:  # The two sightings at the change may show some of both people.
            pending += [(a, b) for a, b in ((after + 1, last), (first, before - 1)) if a <= b]


def _embed(sighting: Sighting, finder: Finder) -> np.ndarray:
    if sighting.embedding is None:
        sighting.embedding = finder.embed(sighting.crop, Face.filling(*sighting.crop.shape[:2]))
    if sighting.embedding is None:
        raise InputError("These face models have no recognition model, which cutting needs to group people.")
    return sighting.embedding


def _change_of_person(embeddings: np.ndarray) -> int | None:
    """Returns the row after which the embeddings are another person's, if they ever are.

    A sudden change shows between neighbours, and a gradual one between all the earlier and all the later rows.
    """
    if len(embeddings) < 2:
        return None
    earlier = embeddings.cumsum(axis=0)[:-1]
    later = embeddings.sum(axis=0) - earlier
    gradual = np.einsum("ij,ij->i", earlier, later) / np.linalg.norm(earlier, axis=1) / np.linalg.norm(later, axis=1)
    sudden = np.einsum("ij,ij->i", embeddings[:-1], embeddings[1:])
    cosines = np.minimum(gradual, sudden)
    return int(cosines.argmin()) if cosines.min() < SAME_EMBEDDING else None
