"""Reads a clip as the input for its transcode and its fakes: trimmed, and resampled to 25 fps."""

from collections.abc import Iterator
from copy import copy
from pathlib import Path

import cv2
import numpy as np

from operadata.clips import Clip
from operadata.common.errors import ClipError
from operadata.media.footage import Footage, check_not_truncated, open_footage
from operadata.media.sound import is_silent, read_sound
from operadata.media.stills import Stills
from operadata.media.timeline import Passage
from operadata.media.video import Video
from operadata.media.writer import FPS, SAMPLE_RATE

MAX_MINUTES = 30
MAX_FROZEN_FRAMES = FPS
"""How long a good frame may be repeated in place of damaged ones."""
MIN_SIDE, MAX_SIDE = 2, 16_384
"""The frame sizes that H.264 supports."""
SAMPLES_PER_FRAME = SAMPLE_RATE // FPS
JOIN_SAMPLES = SAMPLE_RATE // 200
CHUNK_FRAMES = 120 * FPS
"""Audio is read in chunks, so that only one chunk is in memory at the file's own sample rate."""


class Source:
    """A clip opened for building. `indices` holds the source frame's index for each output frame."""

    def __init__(self, clip: Clip, root: Path, allow_truncated: bool = False) -> None:
        self.clip, self.root = clip, root
        self.footage, _ = open_footage(root / clip.path, clip.member)
        if not allow_truncated:
            check_not_truncated(self.footage, clip.end_s)
        self.whole = Passage.of(self.footage.times, clip.start_s, clip.end_s)
        if self.whole.duration_s > MAX_MINUTES * 60:
            raise ClipError("too long", f"the limit is {MAX_MINUTES} minutes; give start_s and end_s in a manifest")
        width, height = self.footage.width, self.footage.height
        if min(width, height) < MIN_SIDE or max(width, height) > MAX_SIDE:
            raise ClipError("unusable size", f"{width}x{height} pixels; a side must have {MIN_SIDE} to {MAX_SIDE:,}")
        # As in extraction, a folder of frames is not trimmed.
        self.passage = self.whole.trimmed() if isinstance(self.footage, Video) else self.whole
        self.indices = self.passage.frames_at_25_fps()
        self._kept = np.ones(len(self.indices), bool)

    def only(self, kept: np.ndarray) -> "Source":
        """Returns the clip with only the flagged frames of its passage, and their sound."""
        shorter = copy(self)
        shorter.indices, shorter._kept = self.passage.frames_at_25_fps()[kept], kept
        return shorter

    @property
    def is_still(self) -> bool:
        return isinstance(self.footage, Stills) and len(self.footage.times) == 1

    def frames(self) -> Iterator[tuple[int, np.ndarray]]:
        """Yields the source index and the image of each output frame."""
        size = self.footage.width, self.footage.height
        for index, image in frames_at(self.footage, self.indices):
            if image.shape[1::-1] != size:
                if self.clip.keypoints:
                    raise ClipError("frames differ in size", "their keypoints would not fit one video")
                image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
            yield index, image

    def images(self) -> Iterator[np.ndarray]:
        return (image for _, image in self.frames())

    def sound(self) -> np.ndarray | None:
        """Returns 16 kHz mono audio exactly as long as the output, or None if the track is missing or silent."""
        if not isinstance(self.footage, Video):
            return None
        count, start_s = len(self._kept), self.passage.start_s
        waveform = np.zeros(count * SAMPLES_PER_FRAME, np.float32)
        for first in range(0, count, CHUNK_FRAMES):
            span = start_s + first / FPS, start_s + min(first + CHUNK_FRAMES, count) / FPS
            if (sound := read_sound(self.footage, [span])) is None:
                return None
            piece = np.nan_to_num(sound.spans[0], posinf=0, neginf=0)
            waveform[first * SAMPLES_PER_FRAME :][: len(piece)] = piece
        waveform = _spliced(waveform, self._kept)
        return None if is_silent(waveform) else waveform


def _spliced(waveform: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Returns the sound of the kept frames. It dips for a moment at each join, which would otherwise click."""
    frames = waveform.reshape(-1, SAMPLES_PER_FRAME)[kept]
    joins, rise = np.flatnonzero(np.diff(np.flatnonzero(kept)) > 1), np.linspace(0, 1, JOIN_SAMPLES)
    frames[joins, -JOIN_SAMPLES:] *= rise[::-1]
    frames[joins + 1, :JOIN_SAMPLES] *= rise
    return frames.ravel()


def frames_at(footage: Footage, indices: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yields one frame for each of the ascending `indices`, which may repeat. A neighbour replaces a damaged one."""
    decoded = footage.frames(np.unique(indices).tolist())
    current = ahead = next(decoded, None)
    if current is None:
        raise ClipError("unreadable", "no frame of the passage can be decoded")
    substitutes = 0
    for index in indices:
        while ahead is not None and ahead[0] <= index:
            current, ahead = ahead, next(decoded, None)
        substitutes = 0 if current[0] == index else substitutes + 1
        if substitutes > MAX_FROZEN_FRAMES:
            time_s = footage.times[index]
            raise ClipError("unreadable", f"more than a second cannot be decoded near {time_s:.1f} s")
        yield current
