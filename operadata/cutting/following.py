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
from operadata.faces.tracking import look
from operadata.settings import FaceSettings

DETECT_EVERY = 3
"""Faces are detected in every third of the sampled frames."""
MAX_GAP_S = 1.0
"""How long a face may be missing, as behind a sleeve, without ending its track."""
SEARCH_EVERY_S = 2.0
SLOW_SEARCH_EVERY_S = 12.0, 2.0
"""The least time between searches for painted faces: as a rule, and after the picture changed or one was lost."""
SEARCHED_FACE_PIXELS, MIN_SEARCH_PIXELS, REGION_PIXELS = 16, 256, 96
"""A search shrinks the frame until the smallest usable face has the first size, but not below the second."""
NEW_PICTURE = 10
"""A sketch that has changed by this many grey levels on average may show new faces."""
FROZEN = 0.02
"""A smaller change means a title, which is not worth another search."""
TOO_SMALL_TO_FOLLOW = 0.75
"""As a share of `min_size`."""
CLOSER = 1.6
"""How much larger a frame with no face is searched again."""
UNMOVED = 0.92
"""A face whose `look` in the same place keeps this cosine is not detected again."""


@dataclass
class Sighting:
    sample: int
    face: Face
    crop: np.ndarray
    fault: str | None
    """Why extraction would reject this face."""
    confirmed: bool = False
    """Whether the slow search found it."""
    embedding: np.ndarray | None = None
    """Filled in when it is first needed."""


@dataclass
class Track:
    sightings: list[Sighting]
    mouths: dict[int, np.ndarray] = field(default_factory=dict)
    """By sample, the mouth in the previous and in that frame, cut out at one place so that jitter is no movement."""
    mouth: np.ndarray = field(init=False)
    look: np.ndarray = field(init=False)
    """The face's `look` when it was last detected."""

    @property
    def last(self) -> Sighting:
        return self.sightings[-1]

    @property
    def painted(self) -> bool:
        return any(sighting.confirmed for sighting in self.sightings)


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
        self._searched = self._detected = 0
        self._slow_search: int | None = None

    def add(self, time_s: float, image: np.ndarray, detect: bool) -> None:
        sample = len(self.times)
        self.times.append(time_s)
        self.sketches.append(sketch(image))
        for track in self._seen(self._detected):
            track.mouths[sample] = np.stack([track.mouth, lips.lower_face(image, track.last.face)])
            track.mouth = track.mouths[sample][1]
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
            if self._track_at(sample, last):
                continue
            unmoved = just_seen and look(image, last) @ track.look >= UNMOVED
            face = last if unmoved else self._again(image, last, try_harder=just_seen or track.painted)
            if face and not self._track_at(sample, face):
                self._extend(track, sample, image, face)
            else:
                lost |= just_seen
        if not self.searches or self._search_is_due(sample, lost):
            self._search(sample, image)

    def _search_is_due(self, sample: int, lost: bool) -> bool:
        waited_s, change = self.times[sample] - self.times[self._searched], self._change(self._searched, sample)
        if change < FROZEN:
            return False
        changed = sample > self._searched + DETECT_EVERY and change > NEW_PICTURE
        return lost or changed or waited_s >= SEARCH_EVERY_S / (1 if self._seen(sample) else 2)

    def _search(self, sample: int, image: np.ndarray) -> None:
        """Searches the whole frame: quickly, then closely if it has no face, then for painted faces if in doubt."""
        longer, settings = max(image.shape[:2]), self._settings
        pixels = max(MIN_SEARCH_PIXELS, round(longer * min(1, SEARCHED_FACE_PIXELS / settings.min_size)))
        smallest, due = TOO_SMALL_TO_FOLLOW * settings.min_size, self._slow_search_is_due(sample)
        found = self._finder.detect_resized(image, pixels)
        if due and not (self._sure(found) or self._seen(sample)):
            found, self._slow_search = self._finder.detect_resized(image, round(pixels * CLOSER)), sample
        sure, followed = self._sure(found), [track.last.face for track in self._seen(sample)]
        doubted = len(self._sure(followed)) < len(followed) or not (sure or followed)
        for rough in found:
            if rough.size >= smallest and not self._track_at(sample, rough):
                face = self._again(image, rough, try_harder=bool(self._sure([rough])))
                if face and self._sure([face, rough]):
                    self._follow(sample, image, face)
                doubted |= not (face and self._sure([face]))
        if due and doubted:
            self._slow_search = sample
            sure += (confirmed := self._finder.scan(image))
            for face in confirmed:
                if face.size >= smallest:
                    self._follow(sample, image, face).last.confirmed = True
        self.searches[sample], self._searched = any(face.size < smallest for face in sure), sample

    def _sure(self, faces: list[Face]) -> list[Face]:
        return [face for face in faces if face.confidence >= self._settings.min_confidence]

    def _slow_search_is_due(self, sample: int) -> bool:
        movement = self._change(self._detected, sample)
        if sample and movement < FROZEN:
            return False
        if self._slow_search is None:
            return True
        new_picture = movement < NEW_PICTURE / 2 and self._change(self._slow_search, sample) > NEW_PICTURE
        lost_painted = any(self._slow_search <= t.last.sample < sample and t.painted for t in self.tracks)
        waited_s = self.times[sample] - self.times[self._slow_search]
        return waited_s >= SLOW_SEARCH_EVERY_S[new_picture or lost_painted]

    def _change(self, earlier: int, sample: int) -> float:
        return cv2.norm(self.sketches[earlier], self.sketches[sample], cv2.NORM_L1) / self.sketches[sample].size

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
        self._extend(track, sample, image, face)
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

    def _extend(self, track: Track, sample: int, image: np.ndarray, face: Face) -> None:
        if not track.sightings or face is not track.last.face:
            track.look, track.mouth = look(image, face), lips.lower_face(image, face)
        crop = aligned_crop(image, face, PIXELS)
        fault = Quality.of(face, crop, image.shape).reject_reason(self._settings)
        track.sightings.append(Sighting(sample, face, crop, fault))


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
