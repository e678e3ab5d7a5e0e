"""Tracks one person through a clip, even when the sampled frames are far apart."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from operadata.clips import Clip
from operadata.faces.finders import Finder, can_be_aligned
from operadata.faces.geometry import Face, aligned_crop, square
from operadata.faces.keypoint_files import read_keypoints

# Cosines on real clips: different people scored under 0.83 by `look` and under 0.5 by embedding; one person over 0.7.
SURELY_SAME_LOOK = 0.92
SAME_EMBEDDING, SURELY_SAME_EMBEDDING = 0.45, 0.7
MAX_PARTNERS = 4
# Without embeddings, the mean cosine of `look` and `_head_colours` is used.
# On GRID this accepts 99% of one person's frames, and 3% of other people's.
SAME_APPEARANCE = 0.8
SAME_PATCH, SURELY_SAME_PATCH = 0.5, 0.9
FLAT = 2.0
"""A patch with less deviation than this, as in a fade from black, would match anywhere."""
CROP_PIXELS, WINDOW_PIXELS = 160, 128
PATCH_PIXELS = 32
RESCAN_EVERY = 5

NO_FACE, OTHER_PERSON = "no face", "another person"


class Tracker(ABC):
    @abstractmethod
    def follow(self, index: int, image: np.ndarray) -> Face | str:
        """Returns the person's face in this frame, or the reason why there is none."""

    @property
    def has_target(self) -> bool:
        return True

    def for_every_frame(self) -> "Tracker":
        """Returns an independent tracker of the same person, with cheaper settings for consecutive frames."""
        return self

    def all_faces(self, image: np.ndarray) -> list[Face]:
        """Returns every face in the frame, or none if this tracker does not choose between faces."""
        return []

    def embed(self, image: np.ndarray, face: Face) -> np.ndarray | None:
        return None


def look(image: np.ndarray, face: Face) -> np.ndarray:
    """Returns a unit vector of the inner face's coarse shading. It is much cheaper and weaker than an embedding."""
    return _look_and_contrast(image, face)[0]


def _look_and_contrast(image: np.ndarray, face: Face) -> tuple[np.ndarray, float]:
    grey = cv2.cvtColor(aligned_crop(image, face, 16, margin=0.85), cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = (grey - cv2.GaussianBlur(grey, (0, 0), 3)).ravel()
    contrast = np.linalg.norm(detail) + 1e-6
    return detail / contrast, float(contrast)


def _head_colours(image: np.ndarray, face: Face) -> np.ndarray:
    """Returns a unit vector of the whole head's coarse colours. It tolerates an inexact box better than `look`."""
    colours = aligned_crop(image, face, 16).astype(np.float32).ravel()
    colours -= colours.mean()
    return colours / (np.linalg.norm(colours) + 1e-6)


@dataclass(frozen=True)
class Position:
    """The face's centre and width, as the manifest gives them."""

    centre: np.ndarray
    width: float | None


class DetectingTracker(Tracker):
    """Follows the face at `position`, or else the largest one of the first frame that has any."""

    def __init__(self, finder: Finder, position: Position | None) -> None:
        self._finder = finder
        self._position = position
        self._pixels = CROP_PIXELS
        self._rescan_every = 1
        self._misses = 0
        self._last_reason = NO_FACE
        self._last: Face | None = None
        self._look = self._head_colours = np.zeros(0)
        self._contrast = 0.0
        self._embeddings: np.ndarray | None = None
        self._partners: list[np.ndarray] = []
        self._patch: tuple[np.ndarray, Face] | None = None

    @property
    def has_target(self) -> bool:
        return self._last is not None

    def for_every_frame(self) -> "DetectingTracker":
        tracker = copy(self)
        tracker._pixels, tracker._rescan_every, tracker._misses = WINDOW_PIXELS, RESCAN_EVERY, 0
        return tracker

    def all_faces(self, image: np.ndarray) -> list[Face]:
        return self._finder.scan(image)

    def embed(self, image: np.ndarray, face: Face) -> np.ndarray | None:
        return self._finder.embed(image, face) if face.measured else None

    def follow(self, index: int, image: np.ndarray) -> Face | str:
        found = self._start(image) if self._last is None else self._continue(image, self._last)
        if isinstance(found, Face):
            self._last, self._misses = found, 0
        else:
            if self._misses % self._rescan_every and found == NO_FACE:  # The frame was not scanned, so keep the reason.
                found = self._last_reason
            self._misses, self._last_reason = self._misses + 1, found
        return found

    def _scan(self, image: np.ndarray) -> list[Face]:
        return [] if self._misses % self._rescan_every else self._finder.scan(image)

    def _start(self, image: np.ndarray) -> Face | str:
        """Picks the person to follow from this frame."""
        in_view, position = self._scan(image), self._position
        faces = list(in_view)
        if position is not None:
            if position.width:
                faces += self._finder.near(image, position.centre, position.width * 1.4, self._pixels)
            faces = [face for face in faces if _distance(face, position.centre) < face.size * 0.6]
            face = min(faces, key=lambda face: _distance(face, position.centre), default=None)
        else:
            face = max(faces, key=lambda face: face.size, default=None)
        face = face and self._refined(image, face)
        if face is None:
            if position is None or not position.width:
                return NO_FACE
            face = Face.from_centre(position.centre[0], position.centre[1], position.width, confidence=np.nan)
            if square(image, face.centre, face.size, PATCH_PIXELS).std(axis=(0, 1)).max() < FLAT:
                return NO_FACE
        self._remember(image, face, self.embed(image, face))
        self._partners = self._partners_of(image, face, in_view)
        return face

    def _partners_of(self, image: np.ndarray, face: Face, in_view: list[Face]) -> list[np.ndarray]:
        """Returns the embeddings of the others on stage. The same make-up can take them past `SAME_EMBEDDING`."""
        if self._embeddings is None:
            return []
        others = [other for other in in_view if min(_distance(other, face.centre), other.size) > face.size / 2]
        found = (self.embed(image, other) for other in sorted(others, key=lambda other: -other.size)[:MAX_PARTNERS])
        # A closer match is the same person, in a mirror or on a screen.
        return [other for other in found if other is not None and other @ self._embeddings < SURELY_SAME_EMBEDDING]

    def _continue(self, image: np.ndarray, last: Face) -> Face | str:
        """Looks for the person near their last position, then by template matching, then in the whole frame."""

        def by_distance(faces: list[Face]) -> list[Face]:
            return sorted(faces, key=lambda face: _distance(face, last.centre))

        nearby = by_distance(self._finder.near(image, last.centre, last.size, self._pixels, last.roll))
        for face in nearby:
            off_centre = _distance(face, last.centre) > last.size / 4 or not 0.8 < face.size / last.size < 1.25
            refined = self._refined(image, face) if off_centre else face
            if refined and self._is_the_person(image, refined):
                return refined
        if matched := self._match_template(image, last):
            return matched
        anyone = bool(nearby)
        for face in by_distance(self._scan(image)):
            if refined := self._refined(image, face):
                if self._is_the_person(image, refined):
                    return refined
                anyone = True
        return OTHER_PERSON if anyone else NO_FACE

    def _refined(self, image: np.ndarray, face: Face) -> Face | None:
        """Detects the face again in a centred region for consistent keypoints. Returns None if they are unusable."""
        again = self._finder.near(image, face.centre, face.size, self._pixels, face.roll)
        again = [other for other in again if _distance(other, face.centre) < face.size / 3]
        return min(
            again, key=lambda other: _distance(other, face.centre), default=face if can_be_aligned(face) else None
        )

    def _is_the_person(self, image: np.ndarray, face: Face) -> bool:
        """Returns whether the face is the tracked person's, and updates their remembered appearance if it changed."""
        shading, contrast = _look_and_contrast(image, face)
        similarity = shading @ self._look
        if similarity >= SURELY_SAME_LOOK:
            if contrast > 2 * self._contrast:  # What was remembered during a fade from black is mostly noise.
                self._embeddings = None
                self._remember(image, face, self.embed(image, face))
            return True
        embedding = self.embed(image, face)
        if embedding is None or self._embeddings is None:
            same = (similarity + _head_colours(image, face) @ self._head_colours) / 2 >= SAME_APPEARANCE
        else:
            needed = max([SAME_EMBEDDING, *(embedding @ partner for partner in self._partners)])
            same = embedding @ self._embeddings >= needed * np.linalg.norm(self._embeddings)
        if same:
            self._remember(image, face, embedding)
        return bool(same)

    def _remember(self, image: np.ndarray, face: Face, embedding: np.ndarray | None) -> None:
        self._look, contrast = _look_and_contrast(image, face)
        self._contrast, self._head_colours = max(contrast, self._contrast), _head_colours(image, face)
        if embedding is not None:
            self._embeddings = embedding if self._embeddings is None else self._embeddings + embedding
        if self._position is not None and self._position.width:
            self._patch = square(image, face.centre, face.size, PATCH_PIXELS), face

    def _match_template(self, image: np.ndarray, last: Face) -> Face | None:
        """Finds a face that the detector misses, such as a fully painted one, by template matching."""
        if self._patch is None:
            return None
        patch, face = self._patch
        for reach in (3, 9):
            region = square(image, last.centre, face.size * reach, PATCH_PIXELS * reach)
            scores = cv2.matchTemplate(region, patch, cv2.TM_CCOEFF_NORMED)
            _, best, _, corner = cv2.minMaxLoc(cv2.resize(scores, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC))
            if best >= SAME_PATCH:
                shift = ((np.array(corner) + 0.5) / 4 - 0.5) / PATCH_PIXELS - (reach - 1) / 2
                moved = face.moved(1.0, last.centre + shift * face.size - face.centre)
                # Any two faces match fairly well, so check the identity if the detector finds a face here.
                seen = (
                    self._finder.near(image, moved.centre, moved.size, self._pixels) if best < SURELY_SAME_PATCH else []
                )
                for other in seen:
                    if _distance(other, moved.centre) < moved.size / 3:
                        return other if self._is_the_person(image, other) else None
                return Face(moved.box, moved.keypoints, np.nan, measured=False)
        return None


class KeypointsTracker(Tracker):
    """Returns the faces from the clip's keypoints file."""

    def __init__(self, keypoints: dict[int, np.ndarray], finder: Finder | None) -> None:
        self._keypoints = keypoints
        self._finder = finder

    def follow(self, index: int, image: np.ndarray) -> Face | str:
        points = self._keypoints.get(index)
        usable = points is not None and np.isfinite(points).all() and np.ptp(points, axis=0).all()
        return Face.from_keypoints(self._keypoints[index]) if usable else NO_FACE

    def embed(self, image: np.ndarray, face: Face) -> np.ndarray | None:
        return self._finder.embed(image, face) if self._finder else None


class CroppedTracker(Tracker):
    """Treats each frame as a finished face crop."""

    def __init__(self, finder: Finder | None) -> None:
        self._finder = finder

    def follow(self, index: int, image: np.ndarray) -> Face | str:
        return Face.filling(image.shape[1], image.shape[0])

    def embed(self, image: np.ndarray, face: Face) -> np.ndarray | None:
        # An embedding needs our alignment, which crops made elsewhere do not have.
        found = self._finder.near(image, face.centre, face.size, CROP_PIXELS) if self._finder else []
        return self._finder.embed(image, max(found, key=lambda face: face.size)) if self._finder and found else None


def tracker_for(clip: Clip, root: Path, finder: Finder | None) -> Tracker:
    """Returns the kind of tracker that the clip's fields call for."""
    if clip.keypoints:
        return KeypointsTracker(read_keypoints(root / clip.keypoints), finder)
    if clip.cropped or finder is None:
        return CroppedTracker(finder)
    if clip.face_x is None or clip.face_y is None:
        return DetectingTracker(finder, None)
    return DetectingTracker(finder, Position(np.array([clip.face_x, clip.face_y]), clip.face_size))


def _distance(face: Face, point: np.ndarray) -> float:
    return float(np.linalg.norm(face.centre - point))
