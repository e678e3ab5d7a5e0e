"""Tracks the face to forge through every frame of the output."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import numpy as np

from operadata.faces.config import Faces
from operadata.faces.finders import Finder
from operadata.faces.geometry import Face
from operadata.faces.mouths import MOUTH_HIDDEN, mostly_hidden, mouth_hidden
from operadata.faces.painted import painted_start
from operadata.faces.selection import Sightings, follow_main_person
from operadata.faces.tracking import NO_FACE, tracker_for
from operadata.forgers.painting import is_paintable
from operadata.forgers.source import Source
from operadata.media.writer import FPS

BOX, KEYPOINTS, MEASURED, REFERENCE = slice(0, 4), slice(4, 14), 14, 15


@dataclass(frozen=True)
class Track:
    """The face in each frame that has one to alter.

    A row holds the box, the keypoints, whether those were measured, and whether `position` refers to this frame.
    """

    rows: np.ndarray
    reasons: np.ndarray
    """For every frame of the passage, why it has no row. Empty text where it has one."""

    @classmethod
    def load(cls, path: Path) -> "Track":
        with np.load(path) as arrays:
            return cls(**arrays)

    def save(self, path: Path) -> None:
        np.savez(path, rows=self.rows, reasons=self.reasons)

    def __iter__(self) -> Iterator[Face]:
        return (Face(row[BOX], row[KEYPOINTS].reshape(5, 2), measured=bool(row[MEASURED])) for row in self.rows)

    @property
    def usable(self) -> np.ndarray:
        return self.reasons == ""

    @property
    def frames_with_face(self) -> int:
        return int(np.isin(self.reasons, ["", MOUTH_HIDDEN]).sum())

    @property
    def boxes(self) -> np.ndarray:
        return self.rows[:, BOX]

    @property
    def position(self) -> dict[str, float]:
        """The `Clip` fields that make extraction follow this person. Empty if it needs none."""
        for frame in np.flatnonzero(self.rows[:, REFERENCE]).tolist():
            x, y = self.boxes[frame].reshape(2, 2).mean(axis=0).round(1).tolist()
            return {"face_x": x, "face_y": y, "face_frame": frame}
        return {}

    def most_common_reason(self) -> str:
        return str(Counter(self.reasons[~self.usable]).most_common(1)[0][0])

    def gaps(self) -> Iterator[tuple[int, int, str]]:
        """Yields the start, end and reason of each stretch of frames that has no face to alter."""
        end = 0
        for reason, frames in groupby(self.reasons.tolist()):
            start, end = end, end + len(list(frames))
            if reason:
                yield start, end, reason


@dataclass(frozen=True)
class _Pass:
    track: Track
    sightings: Sightings


def follow(source: Source, faces: Faces) -> Track:
    """Returns the track of the clip's main person."""

    def search(finder: Finder | None, first_frame: int) -> Track:
        one_pass = partial(_follow_from, source, finder)
        return follow_main_person(source.clip, one_pass, first_frame, int(source.whole.indices[0])).track

    finder = None if source.clip.keypoints else faces.finder()
    track = search(finder, int(source.indices[0]))
    # As in extraction. Otherwise a painted singer would have real clips and no fakes.
    faceless = track.frames_with_face < faces.settings.min_kept * len(track.reasons) and NO_FACE in track.reasons
    if faceless and (start := painted_start(finder, source.footage, source.passage)):
        return max(track, search(*start), key=attrgetter("frames_with_face"))
    return track


def _follow_from(source: Source, finder: Finder | None, anchor: int) -> _Pass:
    """Follows the person who is picked in frame `anchor`."""
    tracker = tracker_for(source.clip, source.root, finder)
    for index, image in source.footage.frames([anchor]):
        tracker.follow(index, image)
    tracker = tracker.for_every_frame()
    rows, reasons, sightings = np.zeros((len(source.indices), REFERENCE + 1)), [], Sightings()
    covered = []
    to_search = set(source.passage.probe_frames().tolist())
    for row, (index, image) in zip(rows, source.frames(), strict=True):
        face = tracker.follow(index, image)
        if isinstance(face, Face) and not is_paintable(face):
            face = NO_FACE
        sightings.add(index, face)
        reasons.append(face if isinstance(face, str) else "")
        if isinstance(face, Face):
            row[:REFERENCE] = *face.box, *face.keypoints.ravel(), face.measured
            covered.append(mouth_hidden(image, face))
            if index in to_search:
                to_search.remove(index)
                sightings.add_search(face, tracker.all_faces(image))
    why = np.array(reasons, object)
    why[why == ""] = np.where(_hidden_stretches(covered), MOUTH_HIDDEN, "")
    usable = why == ""
    # A position that the manifest gave refers to the first frame, which may be left out.
    if usable.any() and (sightings.anyone_else or (source.clip.face_x is not None and not usable[0])):
        # The frame nearest to the anchor is the one most certain to show the right person.
        rows[np.where(usable, np.abs(source.indices - anchor), np.inf).argmin(), REFERENCE] = True
    return _Pass(Track(rows[usable], why.astype(str)), sightings)


def _hidden_stretches(flags: list[bool]) -> list[bool]:
    """Returns whether the mouth is hidden in the second around each frame, or else in the clip as a whole."""
    if mostly_hidden(flags):
        return [True] * len(flags)
    return [mostly_hidden(flags[max(0, frame - FPS // 2) : frame + FPS // 2 + 1]) for frame in range(len(flags))]
