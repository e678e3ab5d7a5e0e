"""Collects one person's crops, motion and cues while decoding a clip."""

import math
from collections import Counter
from collections.abc import Sequence
from copy import copy
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from operadata.clips import Clip
from operadata.common.errors import ClipError
from operadata.extraction import motion
from operadata.extraction.cues import PictureCues
from operadata.extraction.job import Extraction
from operadata.faces.finders import Finder
from operadata.faces.geometry import Face, aligned_crop
from operadata.faces.mouths import mouth_hidden_in_crop
from operadata.faces.painted import painted_start
from operadata.faces.quality import TOO_SMALL, Quality
from operadata.faces.selection import Sightings, follow_main_person
from operadata.faces.tracking import NO_FACE, OTHER_PERSON, Tracker, tracker_for
from operadata.media.footage import Footage
from operadata.media.images import to_png
from operadata.media.recompressed import Recompressed
from operadata.media.timeline import Passage, spread
from operadata.settings import Sampling

RETRIES = 2


class PersonCrops:
    """The crops, frame rejects and motion of one person in a passage."""

    def __init__(
        self, footage: Footage | Recompressed, passage: Passage, job: Extraction, tracker: Tracker, search: bool = False
    ) -> None:
        """With `search`, the probe frames are also searched for other faces."""
        self._search = search
        self.sightings = Sightings()
        self._footage, self.passage, self._job, self._tracker = footage, passage, job, tracker
        self.crops: dict[int, dict[str, Any]] = {}
        self.rejects: dict[int, str] = {}
        self.faces: dict[int, Face] = {}
        """The person's face in each sampled frame where it was found, even if its crop was rejected."""
        self.windows: dict[float, tuple[Passage, motion.Motion | None]] = {}
        self.taken = {sampling: passage.sample(sampling) for sampling in job.samplings}
        self.wanted = _union(list(self.taken.values()))
        self.cues = PictureCues(passage.probe_frames(), job.embeddings)
        self.search_frames: dict[int, np.ndarray] = {}
        """Whole frames that prediction searches for other people."""
        self._planned_glimpses = set(spread(self.wanted, job.search_frames).tolist())

    def collect(self, anchor: int) -> "PersonCrops":
        """Picks the person in frame `anchor`, takes the sampled frames, and tries others in place of failed ones."""
        if anchor > self.wanted[0]:
            for index, image in self._footage.frames([anchor]):
                self._tracker.follow(index, image)
        self._decode_pass(self.taken, anchor if anchor < self.wanted[0] else None, self.cues.indices)
        for index in self.wanted.tolist():
            self.sightings.add(index, self.rejects.get(index) or self.faces[index])
        for _ in range(RETRIES):
            extra = {sampling: self._replacements(sampling) for sampling in self.taken if not sampling.every}
            self._decode_pass(extra)
            self.taken |= {sampling: np.union1d(self.taken[sampling], more) for sampling, more in extra.items()}
        if self.crops and not self.cues.has_face:
            for index, image in self._footage.frames([min(self.crops)]):
                self._add_probe_face(index, image, self.faces[index])
        return self

    def rows(self) -> list[dict[str, Any]]:
        """Returns the rows of `frames`, each with the names of the samplings that take it."""
        taken = {sampling.name: set(self._kept(sampling).tolist()) for sampling in self.taken}
        rows = [
            {**crop, "samplings": [name for name, indices in taken.items() if index in indices]}
            for index, crop in sorted(self.crops.items())
        ]
        return [row for row in rows if row["samplings"]]

    @property
    def needed(self) -> int:
        """The fewest crops with which the clip is kept."""
        return max(1, math.ceil(self._job.faces.settings.min_kept * len(self.wanted)))

    def shortfall(self) -> ClipError:
        """Returns why there are too few crops, by the most common reason among the frames."""
        reason = Counter(self.rejects.values()).most_common(1)[0][0]
        detail = f"{len(self.rows())} of {len(self.wanted)} crops were usable"
        if reason == TOO_SMALL:
            size = np.median([face.size for index, face in self.faces.items() if self.rejects.get(index) == reason])
            detail += f"; the face is {int(size)} px, and `faces.min_size` is {self._job.faces.settings.min_size}"
        return ClipError(reason, detail)

    def _kept(self, sampling: Sampling) -> np.ndarray:
        return spread(np.array([index for index in self.taken[sampling] if index in self.crops], int), sampling.count)

    def _replacements(self, sampling: Sampling) -> np.ndarray:
        """Returns untried frames to replace rejected ones: near good frames if there are any, else evenly spaced."""
        untried = np.setdiff1d(self.passage.indices, self.taken[sampling])
        kept, tried = self._kept(sampling), self.taken[sampling]
        missing = min(sampling.count - len(kept), len(untried))
        if missing <= 0:
            return untried[:0]
        if len(kept):
            promising = untried[np.interp(untried, tried, np.isin(tried, kept)) > 0.5]
            untried = promising if len(promising) else untried
        return np.unique(untried[((np.arange(missing) + 0.5) * len(untried) / missing).astype(int)])

    def _decode_pass(
        self, sampled: dict[Sampling, np.ndarray], anchor: int | None = None, probes: Sequence[int] = ()
    ) -> None:
        """Decodes the sampled frames, their windows and the probe frames in one pass, and records the results."""
        to_crop = set(_union(list(sampled.values())).tolist()) - set(self.crops) - set(self.rejects)
        windowed = _union([indices for sampling, indices in sampled.items() if sampling.windows])
        windows = self.passage.windows_around(windowed) if self._footage.continuous else []
        windows = [window for window in windows if window.start_s not in self.windows]
        window_frames = [window.frames_at_25_fps() for window in windows]
        window_starts = {int(indices[0]) for indices in window_frames}
        in_windows = set(_union(window_frames).tolist())
        sightings: dict[int, motion.Sighting] = {}
        window_tracker = self._tracker
        for index, image in self._footage.frames(
            sorted(to_crop | in_windows | set(probes) | ({anchor} if anchor is not None else set()))
        ):
            while windows and index > window_frames[0][-1]:
                self._finish_window(windows.pop(0), window_frames.pop(0), sightings)
            if index in to_crop:
                self._crop(index, image)
            elif index == anchor:
                self._tracker.follow(index, image)
            if index in probes:
                self._probe(index, image, index in to_crop)
            if index in window_starts or not window_tracker.has_target:
                window_tracker = self._tracker.for_every_frame()
            if (
                index in in_windows
                and window_tracker.has_target
                and isinstance(face := window_tracker.follow(index, image), Face)
            ):
                sightings[index] = motion.Sighting.of(image, face)
        for window, indices in zip(windows, window_frames, strict=True):
            self._finish_window(window, indices, sightings)
        self.rejects |= dict.fromkeys(to_crop - set(self.crops) - set(self.rejects), "frame cannot be decoded")

    def _probe(self, index: int, image: np.ndarray, sampled: bool) -> None:
        """Adds a probe frame to the cues. A copy of the tracker looks at it, so that the crops are not affected."""
        self.cues.add_frame(index, image)
        if not self._tracker.has_target:
            return
        if sampled:
            if index in self.crops:
                self._add_probe_face(index, image, self.faces[index])
        elif isinstance(face := copy(self._tracker).follow(index, image), Face):
            quality = Quality.of(face, aligned_crop(image, face), image.shape)
            if not quality.reject_reason(self._job.faces.settings):
                self._add_probe_face(index, image, face)

    def _add_probe_face(self, index: int, image: np.ndarray, face: Face) -> None:
        self.cues.add_face(index, image, face, self._tracker)
        if self._search:
            self.sightings.add_search(face, self._tracker.all_faces(image))

    def _finish_window(self, window: Passage, indices: np.ndarray, sightings: dict[int, motion.Sighting]) -> None:
        """Measures a finished window's motion, and frees the frames that it no longer needs."""
        self.windows[window.start_s] = window, motion.measure([sightings.get(index) for index in indices])
        for index in [index for index in sightings if index < indices[-1]]:
            del sightings[index]

    def _crop(self, index: int, image: np.ndarray) -> None:
        """Records the frame's crop, or the reason why it has none."""
        face = self._tracker.follow(index, image)
        unplanned = len(self.search_frames.keys() - self._planned_glimpses)
        if index in self._planned_glimpses or (
            isinstance(face, str) and face == OTHER_PERSON and unplanned < self._job.search_frames
        ):
            self.search_frames[index] = image
        if isinstance(face, str):
            self.rejects[index] = face
            return
        self.faces[index] = face
        crop = aligned_crop(image, face)
        quality = Quality.of(face, crop, image.shape)
        if reject_reason := quality.reject_reason(self._job.faces.settings):
            self.rejects[index] = reject_reason
            return
        self.crops[index] = {
            "frame_index": index,
            "time_s": round(float(self._footage.times[index]), 6),
            "box": face.box.astype(np.float32),
            "keypoints": face.keypoints.astype(np.float32).ravel() if face.measured else None,
            **asdict(quality),
            "mouth_hidden": mouth_hidden_in_crop(crop, face),
            "image": to_png(crop),
        }


def main_person(
    clip: Clip, root: Path, footage: Footage | Recompressed, whole: Passage, passage: Passage, job: Extraction
) -> PersonCrops:
    """Returns the pictures of the clip's main person. `passage` is `whole` without its trimmed edges."""

    def search(finder: Finder | None, first_frame: int) -> PersonCrops:
        def follow(anchor: int) -> PersonCrops:
            tracker = tracker_for(clip, root, finder)
            return PersonCrops(footage, passage, job, tracker, search=clip.must_be_unambiguous).collect(anchor)

        return follow_main_person(clip, follow, first_frame, clip.face_frame or int(whole.indices[0]))

    pictures = search(job.faces.finder(), int(passage.indices[0]))
    faceless = len(pictures.faces) < pictures.needed and NO_FACE in pictures.rejects.values() and not clip.keypoints
    if faceless and (start := painted_start(job.faces.finder(), footage, passage)):
        return max(pictures, search(*start), key=lambda found: len(found.faces))
    return pictures


def _union(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.unique(np.concatenate([np.zeros(0, int), *arrays]))
