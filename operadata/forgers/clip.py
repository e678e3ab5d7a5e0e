"""Building one file. Real clips and fakes share the same steps: decode, edit, encode."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from operadata.common.errors import ClipError
from operadata.common.files import write_json
from operadata.common.scratch import scratch_folder
from operadata.common.sources import source_files, unchanged
from operadata.faces.keypoint_files import read_keypoints, write_keypoints
from operadata.forgers import voice
from operadata.forgers.inputs import ForgerInput
from operadata.forgers.job import ForgeTask
from operadata.forgers.mark import mark_as_built
from operadata.forgers.painting import FaceFrame
from operadata.forgers.program import Program
from operadata.forgers.registry import FORGERS, locate
from operadata.forgers.source import Source
from operadata.forgers.track import Track, follow
from operadata.media.footage import reading
from operadata.media.images import to_jpeg
from operadata.media.writer import write_video

VIDEO, STILL, KEYPOINTS, HAS_SOUND = "clip.mp4", "clip.jpg", "keypoints.csv", "has-sound"
TRACK, POSITION = "track.npy", "position.json"
JPEG_QUALITY = 95

Frame = tuple[np.ndarray, np.ndarray | None]
"""An image, and its face's keypoints if they are known."""


@reading()
def build(task: ForgeTask, entry: Path) -> None:
    """Writes the transcode or the fake into the folder `entry`."""
    source, crf = Source(task.clip, task.root), task.job.settings.crf
    if not task.forger:
        transcode(source, entry, crf)
        return
    sound = _sound(source)
    if task.external and source.is_still:
        raise ClipError("not a video", f"{task.forger} needs a video with sound")
    if task.external and sound is None:
        raise ClipError("no sound", f"{task.forger} needs a video with sound")
    if sound is not None:
        sound = voice.driving_sound(sound, _sound(Source(task.driver, task.root)) if task.driver else None)
    track = _track(task, source)
    with scratch_folder(task.cache.root.absolute()) as scratch:
        inputs = ForgerInput(source, track, sound, np.random.default_rng(task.seed), _program(task, scratch))
        frames = _forged_or_blank(FORGERS[task.forger].forge(inputs))
        _write(entry, source, frames, sound, crf, bool(task.clip.keypoints))
    write_json(entry / POSITION, track.position)


def transcode(source: Source, entry: Path, crf: int) -> None:
    """Writes the clip into the folder `entry`, unaltered but encoded as fakes are."""
    given = read_keypoints(source.root / source.clip.keypoints) if source.clip.keypoints else {}
    frames = ((image, given.get(index)) for index, image in source.frames())
    _write(entry, source, frames, _sound(source), crf, bool(source.clip.keypoints))


def _sound(source: Source) -> np.ndarray | None:
    sound = source.sound()
    return None if sound is None else voice.normalised(sound)


def _program(task: ForgeTask, scratch: Path) -> Program | None:
    job, name = task.job, task.forger
    return (
        Program(locate(name, job.generators[name], job.base), scratch, job.settings.timeout_s)
        if task.external
        else None
    )


def _track(task: ForgeTask, source: Source) -> Track:
    """Returns the face to forge in each frame, from the cache if another fake of the clip has found it."""

    def find_faces(entry: Path) -> None:
        with unchanged(source_files(task.clip, task.root), task.cache):
            # Opened afresh, so that nothing read before this check can reach the entry.
            np.save(entry / TRACK, follow(Source(task.clip, task.root), task.job.faces).rows)

    track = Track(np.load(task.cache.get_or_build(task.track_key, find_faces) / TRACK))
    seen, frames = int(track.seen.sum()), len(source.indices)
    if seen < max(1, math.ceil(task.job.faces.settings.min_kept * frames)):
        raise ClipError("no face", f"{seen} of {frames} frames had a face to alter")
    return track


def _forged_or_blank(frames: Iterable[FaceFrame]) -> Iterator[Frame]:
    """Blanks the unaltered frames. Extraction might otherwise find a face that we missed, and label it fake."""
    for image, face in frames:
        yield (np.full_like(image, image.mean(axis=(0, 1))), None) if face is None else (image, face.keypoints)


def _write(
    folder: Path, source: Source, frames: Iterable[Frame], sound: np.ndarray | None, crf: int, with_keypoints: bool
) -> None:
    keypoints = np.full((len(source.indices), 5, 2), np.nan)

    def images() -> Iterator[np.ndarray]:
        for row, (image, points) in zip(keypoints, frames, strict=True):
            if points is not None:
                row[:] = points
            yield image

    folder.mkdir(exist_ok=True)
    if source.is_still:
        (folder / STILL).write_bytes(to_jpeg(next(images()), JPEG_QUALITY))
    else:
        write_video(folder / VIDEO, images(), sound, crf)
    mark_as_built(folder / (STILL if source.is_still else VIDEO))
    if with_keypoints:
        write_keypoints(folder / KEYPOINTS, {i: row for i, row in enumerate(keypoints) if np.isfinite(row).all()})
    if sound is not None:
        (folder / HAS_SOUND).touch()
