"""Encodes a fake to the size of its real clip. At one quality a redrawn face takes fewer bytes, and size would tell."""

import math
from functools import partial
from pathlib import Path

import av
import numpy as np

from operadata.forgers.inputs import Frames
from operadata.forgers.mark import MARK
from operadata.media.writer import write_video

CRF_PER_DOUBLING = 2.5
"""The first guess. Later ones follow the sizes that were measured."""
MAX_CRF_CHANGE = 1
"""A larger change would show in the picture, which matters more than the size."""
TOLERANCE, MAX_ENCODINGS = 0.01, 5
BOX_HEADER = 8
MAX_HELD_BYTES = 300_000_000
"""Frames are kept for further encodings if they fit in this much memory, and are otherwise made again."""


def write_real(path: Path, frames: Frames, sound: np.ndarray | None, crf: int) -> None:
    """Writes a real clip, with `TOLERANCE` of its size to spare. A fake that is a little larger can then equal it."""
    write_video(path, frames(), sound, crf)
    _pad(path, BOX_HEADER + round(TOLERANCE * path.stat().st_size))


def write_at_size_of(real: Path, path: Path, frames: Frames, sound: np.ndarray | None, crf: int) -> None:
    """Writes the frames at `crf`, and again at a nearby quality until they have the size of the built file `real`."""
    with av.open(str(real)) as container:
        video = container.streams.video[0]
        raw_bytes = 3 * video.frames * video.codec_context.width * video.codec_context.height
    size = real.stat().st_size - len(MARK)
    content = (size - BOX_HEADER) / (1 + TOLERANCE)
    if raw_bytes <= MAX_HELD_BYTES:
        frames = partial(iter, list(frames()))
    errors: dict[float, float] = {}  # For each quality tried, the doublings by which the pictures were too large.
    quality, attempt = float(crf), path.with_suffix(".attempt")
    while quality not in errors and len(errors) < MAX_ENCODINGS:
        video_bytes = write_video(attempt, frames(), sound, quality)
        wanted = video_bytes + content - attempt.stat().st_size
        errors[quality] = error = math.log2(video_bytes / max(wanted, 1))
        if abs(error) == min(map(abs, errors.values())):
            attempt.replace(path)
        if abs(2**error - 1) > TOLERANCE and crf > MAX_CRF_CHANGE:
            quality = round(float(np.clip(_next_quality(errors), crf - MAX_CRF_CHANGE, crf + MAX_CRF_CHANGE)), 2)
    attempt.unlink(missing_ok=True)
    # A larger gap is left for the audit to see.
    if BOX_HEADER <= (gap := size - path.stat().st_size) <= BOX_HEADER + 2 * TOLERANCE * size:
        _pad(path, gap)


def _pad(path: Path, count: int) -> None:
    """Appends an empty MP4 box of `count` bytes."""
    with path.open("ab") as file:
        file.write((count.to_bytes(4) + b"free").ljust(count, b"\0"))


def _next_quality(errors: dict[float, float]) -> float:
    """Returns the secant method's next guess, from the two best attempts."""
    best, *others = sorted(errors, key=lambda quality: abs(errors[quality]))
    slope = (errors[others[0]] - errors[best]) / (best - others[0]) if others else 0
    return best + errors[best] / max(slope, 1 / (2 * CRF_PER_DOUBLING) if others else 1 / CRF_PER_DOUBLING)
