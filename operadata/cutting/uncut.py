"""Notices whole recordings among a dataset's clips, quickly and without face models."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from operadata.clips import REAL, Clip
from operadata.common.errors import ClipError
from operadata.cutting.shots import IN_TRANSITION, find_shots, sampling_step, sketch
from operadata.media.container import open_container
from operadata.media.footage import open_footage, reading
from operadata.media.formats import kind_of

EXAMINED = 5
MIN_S, WATCHED_S, SURELY_UNCUT_S = 5, 60, 600


def header_duration_s(path: Path) -> float:
    """Returns the duration that a video's header states or suggests, or 0 if there is none."""
    with suppress(ClipError, OSError), open_container(lambda: path.open("rb")) as container:
        return max(0, container.duration or 0) / 1e6
    return 0


def uncut_recordings(clips: Sequence[Clip], root: Path) -> list[str]:
    """Returns those of the five largest real videos that are very long, or have several shots and no name."""
    reals = [clip for clip in clips if clip.label == REAL and not clip.problem]
    largest = sorted(reals, key=lambda clip: -(root / clip.path).stat().st_size)[:EXAMINED]
    videos = ((clip, header_duration_s(root / clip.path)) for clip in largest if kind_of(root / clip.path) == "video")
    return [
        clip.path
        for clip, seconds in videos
        if seconds > SURELY_UNCUT_S or (seconds > MIN_S and not clip.identity and _has_shots(root / clip.path))
    ]


def _has_shots(path: Path) -> bool:
    with suppress(ClipError), reading():
        footage, _ = open_footage(path)
        indices = range(0, np.searchsorted(footage.times, WATCHED_S), sampling_step(footage.times))
        if sketches := [sketch(image) for _, image in footage.frames(indices)]:
            return len(set(find_shots(sketches).tolist()) - {IN_TRANSITION}) > 1
    return False
