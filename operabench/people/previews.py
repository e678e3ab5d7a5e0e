"""Re-encodes a passage so that a browser can play it, whatever the recording's codec."""

import tempfile
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from operadata.cutting.appearances import Appearance
from operadata.forgers.source import frames_at
from operadata.media.footage import Footage, open_footage, reading
from operadata.media.sound import read_sound
from operadata.media.timeline import Passage
from operadata.media.video import Video
from operadata.media.writer import FPS, write_video

MAX_SIDE, CRF = 640, 26
PART_S = 10
"""A longer passage is played in parts of about this length, so that it starts quickly."""
RING_FRAMES = 12
"""Only the first frame's position is known, so the ring goes before the face can move far."""


def count_parts(one: Appearance) -> int:
    return max(1, round(one.duration_s / PART_S))


@lru_cache(maxsize=64)
def preview(folder: Path, one: Appearance, part: int) -> bytes:
    """Returns one of a passage's equal parts as a small MP4. The first has a ring round the face."""
    footage = _footage(folder / one.path, one.sha256)
    passage = Passage.of(footage.times, *np.linspace(one.start_s, one.end_s, count_parts(one) + 1)[part : part + 2])
    indices = passage.frames_at_25_fps()
    span = passage.start_s, passage.start_s + len(indices) / FPS
    with reading(), tempfile.TemporaryDirectory(prefix="operabench-people-") as scratch:
        sound = read_sound(footage, [span]) if isinstance(footage, Video) else None
        waveform = None if sound is None else np.nan_to_num(sound.spans[0], posinf=0, neginf=0)
        write_video(file := Path(scratch, "passage.mp4"), _pictures(footage, indices, one, part == 0), waveform, CRF)
        return file.read_bytes()


@lru_cache(maxsize=32)
def _footage(path: Path, _sha256: str) -> Footage:
    """Opening a recording reads its whole index, so it is done once."""
    return open_footage(path)[0]


def _pictures(footage: Footage, indices: np.ndarray, one: Appearance, ring: bool) -> Iterator[np.ndarray]:
    scale = min(1, MAX_SIDE / max(footage.width, footage.height))
    size = round(footage.width * scale), round(footage.height * scale)
    centre, radius = (round(one.face_x * scale), round(one.face_y * scale)), round(0.9 * one.face_size * scale)
    for number, (_, image) in enumerate(frames_at(footage, indices)):
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        if ring and number < RING_FRAMES:
            cv2.circle(image, centre, radius, (0, 0, 0), 5, cv2.LINE_AA)
            cv2.circle(image, centre, radius, (255, 220, 0), 2, cv2.LINE_AA)
        yield image
