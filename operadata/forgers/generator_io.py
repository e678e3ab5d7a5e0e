"""Writing an external generator's input files, and reading its video."""

import wave
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from operadata.common.errors import ClipError
from operadata.forgers.changes import Change
from operadata.forgers.inputs import ForgerInput, Frames
from operadata.forgers.program import Program
from operadata.forgers.source import frames_at
from operadata.media.footage import open_footage
from operadata.media.timeline import Passage
from operadata.media.writer import SAMPLE_RATE

# Generators put names into shell commands and split them at dots, so names are fixed, relative and plain.
VOICE, FACE, PORTRAIT, RESULT = "voice.wav", "face.mp4", "portrait.png", "result.mp4"
SPARE_SAMPLES = SAMPLE_RATE // 4
"""Silence added after the voice, because generators stop a few frames before their sound does."""
MIN_SAMPLES = SAMPLE_RATE
"""Shorter sound gets more silence. SadTalker fails to place its blinks in exactly 21 frames."""
MAX_MISSING = 5


def prepare(inputs: ForgerInput) -> Program:
    """Writes the driving sound into the generator's folder, and returns the generator."""
    program, sound = inputs.program, inputs.sound
    assert program is not None and sound is not None
    silence = max(SPARE_SAMPLES, MIN_SAMPLES - len(sound))
    with wave.open(str(program.scratch / VOICE), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes(np.pad((sound * 32767).round().astype(np.int16), (0, silence)).tobytes())
    return program


def read_result(
    inputs: ForgerInput, path: Path | None, given: Iterable[np.ndarray], pixels: int
) -> tuple[Frames, np.ndarray]:
    """Returns a generator's square pictures without its files' colour shift, and a mask of where it changed `given`.

    There is one picture for each frame of the clip. The last is repeated if a few are missing.
    """
    program, frames = inputs.program, len(inputs.source.indices)
    assert program is not None
    # The exit status proves nothing: generators end with 0 after some failures.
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

    def pictures(chosen: np.ndarray) -> Iterator[np.ndarray]:
        # A generator's face enhancer may have enlarged the images.
        images = (image for _, image in frames_at(footage, chosen))
        return (cv2.resize(image, (pixels, pixels), interpolation=cv2.INTER_AREA) for image in images)

    change = Change.between(given, pictures(indices), pixels)
    if not change.keeps_framing:
        raise program.failure("its video is not framed like the picture that it was given")
    padded = np.pad(indices, (0, frames - len(indices)), "edge")
    return lambda: map(change.corrected, pictures(padded)), change.mask


def window(centre: np.ndarray, side: float, pixels: int) -> np.ndarray:
    """Returns the (2, 3) matrix from a frame to the square around `centre`. At full size, nothing is resampled."""
    return np.column_stack([np.eye(2), np.round(side / 2 - centre)]) * pixels / side
