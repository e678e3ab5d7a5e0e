"""One pass over part of a recording, which follows every face by its position alone.

Shots and identities are decided afterwards, from the sketches and crops that this pass keeps.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from operadata.cutting import lips
from operadata.cutting.shots import sketch
from operadata.cutting.thumbnails import PIXELS
from operadata.faces.finders import REGION, can_be_aligned
from operadata.faces.geometry import Face, aligned_crop, square
from operadata.faces.painted import VIEW_PIXELS, PaintedFinder
from operadata.faces.quality import Quality
from operadata.settings import FaceSettings

DETECT_EVERY = 3
"""Faces are detected in every third of the sampled frames."""
MAX_GAP_S = 1.0
"""How long a face may be missing, as behind a sleeve, without ending its track."""
SEARCH_EVERY_S = 1.6
SLOW_SEARCH_EVERY_S = 12.0, 2.0
"""The least time between searches for painted faces: in the same picture, and in a new one."""
SEARCHED_FACE_PIXELS, MIN_SEARCH_PIXELS, REGION_PIXELS = 16, 256, 96
"""A search shrinks the frame until the smallest usable face has the first size, but not below the second."""
NEW_PICTURE = 10
"""A sketch that has changed by this many grey levels on average may show new faces."""
TOO_SMALL_TO_FOLLOW = 0.75


@dataclass
class Sighting:
    sample: int
    face: Face
    crop: np.ndarray
    fault: str | None
    """Why extraction would reject this face."""
    confirmed: bool = False
    """Whether the slow search found it."""


@dataclass
class Track:
    sightings: list[Sighting]
    mouths: dict[int, np.ndarray] = field(default_factory=dict)
    """By sample, the mouth in the previous and in that frame, both cut out at the same place."""

    @property
    def last(self) -> Sighting:
        return self.sightings[-1]


class Follower:
    """Collects the tracks of all faces. A sample is a position in `times` and `sketches`."""

    def __init__(self, finder: PaintedFinder, settings: FaceSettings) -> None:
        self._finder, self._settings = finder, settings
        self.times: list[float] = []
        self.sketches: list[np.ndarray] = []
        self.tracks: list[Track] = []
        self.searches: dict[int, bool] = {}
        """The samples that were searched whole, and whether each had a face too small to follow."""
        self._live: list[Track] = []
        self._previous = np.zeros(0)
        self._searched = self._detected = 0
        self._slow_search: int | None = None

    def add(self, time_s: float, image: np.ndarray, detect: bool) -> None:
        sample, grey = len(self.times), cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        self.times.append(time_s)
        self.sketches.append(sketch(image))
        for track in self._live:
            if track.last.sample == self._detected:
                track.mouths[sample] = lips.mouth_pair(self._previous, grey, track.last.face)
        self._previous = grey
        if detect:
            self._detect(sample, image)
            self._detected = sample

    def _detect(self, sample: int, image: np.ndarray) -> None:
        now = self.times[sample]
        self._live = [track for track in self._live if now - self.times[track.last.sample] <= MAX_GAP_S]
        self._live.sort(key=lambda track: -track.last.sample)
        lost = False
        for track in self._live:
            last, just_seen = track.last.face, track.last.sample == self._detected
            face = None if self._track_at(sample, last) else self._again(image, last, try_harder=just_seen)
            if face and not self._track_at(sample, face):
                track.sightings.append(self._sighting(sample, image, face))
            else:
                lost |= just_seen
        waited_s = (now - self.times[self._searched]) * (1 if self._seen(sample) else 2)
        if lost or not self.searches or waited_s >= SEARCH_EVERY_S or self._changed(self._searched, sample):
            self._search(sample, image)

    def _search(self, sample: int, image: np.ndarray) -> None:
        """Searches the whole frame. The slow search for painted faces is added if that leaves any doubt."""
        longer, settings = max(image.shape[:2]), self._settings
        pixels = max(MIN_SEARCH_PIXELS, round(longer * min(1, SEARCHED_FACE_PIXELS / settings.min_size)))
        found = self._finder.detect_resized(image, pixels)
        smallest = TOO_SMALL_TO_FOLLOW * settings.min_size
        sure = [face for face in found if face.confidence >= settings.min_confidence]
        for rough in found:
            if rough.size >= smallest and not self._track_at(sample, rough):
                face = self._again(image, rough, try_harder=rough.confidence >= settings.min_confidence)
                if face and max(face.confidence, rough.confidence) >= settings.min_confidence:
                    self._follow(sample, image, face)
        seen = [track.last.face for track in self._seen(sample)]
        doubted = [face for face in found if face.size >= smallest and not self._track_at(sample, face)]
        doubted += [face for face in seen if face.confidence < settings.min_confidence]
        if (doubted or not seen) and self._slow_search_is_due(sample):
            sure += (confirmed := self._finder.scan(image))
            self._slow_search = sample
            for face in confirmed:
                if face.size >= smallest:
                    self._follow(sample, image, face).last.confirmed = True
        self.searches[sample], self._searched = any(face.size < smallest for face in sure), sample

    def _slow_search_is_due(self, sample: int) -> bool:
        if self._slow_search is None:
            return True
        waited_s = self.times[sample] - self.times[self._slow_search]
        new_picture = self._changed(self._slow_search, sample) and not self._changed(sample - 1, sample)
        return waited_s >= SLOW_SEARCH_EVERY_S[new_picture]

    def _changed(self, earlier: int, sample: int) -> bool:
        return bool(cv2.absdiff(self.sketches[earlier], self.sketches[sample]).mean() > NEW_PICTURE)

    def _seen(self, sample: int) -> list[Track]:
        return [track for track in self._live if track.last.sample == sample]

    def _track_at(self, sample: int, face: Face) -> Track | None:
        """Returns the track that already has this face in this frame."""
        return next((track for track in self._seen(sample) if _is_same(face, track.last.face)), None)

    def _follow(self, sample: int, image: np.ndarray, face: Face) -> Track:
        """Returns the face's track, after adding the face to one that lost it or to a new one."""
        if track := self._track_at(sample, face):
            return track
        missed = (track for track in self._live if track.last.sample < sample)
        if not (track := next((track for track in missed if _continues(track.last.face, face)), None)):
            self.tracks.append(track := Track([]))
            self._live.append(track)
        track.sightings.append(self._sighting(sample, image, face))
        return track

    def _again(self, image: np.ndarray, last: Face, try_harder: bool) -> Face | None:
        """Detects the face in the small region where it was last seen."""
        side = last.size * REGION
        found = self._finder.detect(square(image, last.centre, side, REGION_PIXELS), in_region=True)
        faces = [face.moved(side / REGION_PIXELS, last.centre - side / 2) for face in found if can_be_aligned(face)]
        if try_harder and not faces:
            faces = self._finder.near(image, last.centre, last.size, VIEW_PIXELS, last.roll)
        nearest = min(faces, key=lambda face: _distance(face, last), default=None)
        return nearest if nearest and _continues(last, nearest) else None

    def _sighting(self, sample: int, image: np.ndarray, face: Face) -> Sighting:
        crop = aligned_crop(image, face, PIXELS)
        return Sighting(sample, face, crop, Quality.of(face, crop, image.shape).reject_reason(self._settings))


def is_face(sightings: Sequence[Sighting], min_confidence: float) -> bool:
    """Returns whether these are more than faint detections, which an ornament gives too."""
    sure = sum(sighting.face.confidence >= min_confidence for sighting in sightings)
    return sure >= 2 or any(sighting.confirmed for sighting in sightings)


def _distance(one: Face, other: Face) -> float:
    return float(np.linalg.norm(one.centre - other.centre))


def _continues(last: Face, face: Face) -> bool:
    return _distance(last, face) < last.size and 2 / 3 < face.size / last.size < 3 / 2


def _is_same(face: Face, other: Face) -> bool:
    return _distance(face, other) < max(face.size, other.size) / 3
