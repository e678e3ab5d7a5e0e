"""Tracks the face to forge through every frame of the output."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from operadata.faces.config import Faces
from operadata.faces.geometry import Face
from operadata.faces.selection import Sightings, follow_main_person
from operadata.faces.tracking import tracker_for
from operadata.forgers.painting import is_paintable
from operadata.forgers.source import Source

BOX, KEYPOINTS, MEASURED, REFERENCE = slice(0, 4), slice(4, 14), 14, 15


@dataclass(frozen=True)
class Track:
    """One row per frame, all NaN where there is no face.

    A row holds the box, the keypoints, whether those were measured, and whether `position` refers to this frame.
    """

    rows: np.ndarray

    def __iter__(self) -> Iterator[Face | None]:
        for row, seen in zip(self.rows, self.seen, strict=True):
            yield Face(row[BOX], row[KEYPOINTS].reshape(5, 2), measured=bool(row[MEASURED])) if seen else None

    @property
    def seen(self) -> np.ndarray:
        return np.isfinite(self.rows[:, 0])

    @property
    def boxes(self) -> np.ndarray:
        return self.rows[:, BOX]

    @property
    def position(self) -> dict[str, float]:
        """The `Clip` fields that make extraction follow this person. Empty if nobody else was seen."""
        for frame in np.flatnonzero(self.rows[:, REFERENCE] == 1).tolist():
            x, y = self.boxes[frame].reshape(2, 2).mean(axis=0).round(1).tolist()
            return {"face_x": x, "face_y": y, "face_frame": frame}
        return {}


@dataclass(frozen=True)
class _Pass:
    track: Track
    sightings: Sightings


def follow(source: Source, faces: Faces) -> Track:
    """Returns the track of the clip's main person."""
    first_frame, position_frame = int(source.indices[0]), int(source.whole.indices[0])
    return follow_main_person(source.clip, partial(_follow_from, source, faces), first_frame, position_frame).track


def _follow_from(source: Source, faces: Faces, anchor: int) -> _Pass:
    """Follows the person who is picked in frame `anchor`."""
    tracker = tracker_for(source.clip, source.root, None if source.clip.keypoints else faces.finder())
    for index, image in source.footage.frames([anchor]):
        tracker.follow(index, image)
    tracker = tracker.for_every_frame()
    rows, sightings = np.full((len(source.indices), REFERENCE + 1), np.nan), Sightings()
    to_search = set(source.passage.probe_frames().tolist())
    for row, (index, image) in zip(rows, source.frames(), strict=True):
        face = tracker.follow(index, image)
        if isinstance(face, str):
            sightings.add(index, face)
        elif is_paintable(face):
            row[:] = *face.box, *face.keypoints.ravel(), face.measured, False
            sightings.add(index, face)
            if index in to_search:
                to_search.remove(index)
                sightings.add_search(face, tracker.all_faces(image))
    track = Track(rows)
    if sightings.anyone_else and track.seen.any():
        # The frame nearest to the anchor is the one most certain to show the right person.
        rows[np.where(track.seen, np.abs(source.indices - anchor), np.inf).argmin(), REFERENCE] = True
    return _Pass(track, sightings)
