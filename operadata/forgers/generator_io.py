"""Writing an external generator's input files, and reading its video."""

import wave
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from operadata.common.errors import ClipError
from operadata.forgers.program import Program
from operadata.forgers.source import frames_at
from operadata.media.footage import open_footage
from operadata.media.timeline import Passage
from operadata.media.writer import SAMPLE_RATE

# Both generators put names into shell commands and split them at dots, so names are fixed, relative and plain.
VOICE = "voice.wav"
SPARE_SAMPLES = SAMPLE_RATE // 4
"""Silence added after the voice, because generators stop a few frames before their sound does."""
MAX_MISSING = 5


def write_voice(program: Program, sound: np.ndarray) -> None:
    with wave.open(str(program.scratch / VOICE), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(np.pad((sound * 32767).round().astype(np.int16), (0, SPARE_SAMPLES)).tobytes())


def read_result(program: Program, path: Path | None, frames: int, pixels: int) -> Iterator[np.ndarray]:
    """Yields exactly `frames` square images, `pixels` wide. The last is repeated if a few are missing."""
    # The exit status proves nothing: both generators end with 0 after some failures.
    if path is None or not path.is_file():
        raise program.failure("it wrote no video")
    try:
        footage, _ = open_footage(path)
    except ClipError as error:
        raise program.failure("its video is unreadable") from error
    indices = Passage.of(footage.times).frames_at_25_fps()[:frames]
    if frames - len(indices) > MAX_MISSING:
        raise program.failure(f"its video has {len(indices)} of {frames} frames")
    if footage.width != footage.height:
        raise program.failure(f"it turned a square picture into {footage.width}x{footage.height}")
    padded = frames_at(footage, np.pad(indices, (0, frames - len(indices)), "edge"))
    # A generator's face enhancer may have enlarged the images.
    return (cv2.resize(image, (pixels, pixels), interpolation=cv2.INTER_AREA) for _, image in padded)


def window(centre: np.ndarray, side: float, pixels: int) -> np.ndarray:
    """Returns the (2, 3) matrix from a frame to the square around `centre`. At full size, nothing is resampled."""
    return np.column_stack([np.eye(2), np.round(side / 2 - centre)]) * pixels / side
