"""Where the face to be forged is, in every frame that is built."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from operadata.extraction.job import Faces
from operadata.faces.geometry import Face
from operadata.faces.tracking import OTHER_PERSON, tracker_for
from operadata.forgers.painting import is_paintable
from operadata.forgers.source import Source


@dataclass(frozen=True)
class Track:
    """A row per frame: the box, the keypoints, and whether those were measured. NaN where there is no face."""

    rows: np.ndarray

    def __iter__(self) -> Iterator[Face | None]:
        for row, seen in zip(self.rows, self.seen, strict=True):
            yield Face(row[:4], row[4:14].reshape(5, 2), measured=bool(row[14])) if seen else None

    @property
    def seen(self) -> np.ndarray:
        return np.isfinite(self.rows[:, 0])

    @property
    def boxes(self) -> np.ndarray:
        return self.rows[:, :4]


def follow(source: Source, faces: Faces) -> Track:
    """Chooses as extraction does: the person at the manifest's position, or else the first unless one is seen more."""
    if source.clip.face_x is not None:
        return _from_anchor(source, faces, int(source.whole.indices[0]))[0]
    first, others = _from_anchor(source, faces, int(source.indices[0]))
    if len(others) <= first.seen.sum():
        return first
    second, _ = _from_anchor(source, faces, others[len(others) // 2])
    return second if second.seen.sum() > first.seen.sum() else first


def _from_anchor(source: Source, faces: Faces, anchor: int) -> tuple[Track, list[int]]:
    """The track of the person in frame `anchor`, and the frames that show only someone else."""
    tracker = tracker_for(source.clip, source.root, None if source.clip.keypoints else faces.finder())
    for index, image in source.footage.frames([anchor]):
        tracker.follow(index, image)
    tracker = tracker.for_every_frame()
    rows, others = np.full((len(source.indices), 15), np.nan), []
    for row, (index, image) in zip(rows, source.frames(), strict=True):
        face = tracker.follow(index, image)
        if isinstance(face, Face) and is_paintable(face):
            row[:] = *face.box, *face.keypoints.ravel(), face.measured
        elif face == OTHER_PERSON:
            others.append(index)
    return Track(rows), others
