"""The one path from source to built file, which real clips and fakes share: decode, edit, encode."""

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
from operadata.forgers.job import Order
from operadata.forgers.mark import mark_as_built
from operadata.forgers.painting import Shot
from operadata.forgers.program import Program
from operadata.forgers.registry import FORGERS, locate
from operadata.forgers.source import Source
from operadata.forgers.take import Take
from operadata.forgers.track import Track, follow
from operadata.media.footage import reading
from operadata.media.images import to_jpeg
from operadata.media.writer import write_video

VIDEO, STILL, KEYPOINTS, HAS_SOUND = "clip.mp4", "clip.jpg", "keypoints.csv", "has-sound"
TRACK, POSITION = "track.npy", "position.json"
JPEG_QUALITY = 95

Frame = tuple[np.ndarray, np.ndarray | None]
"""A picture, and its face's keypoints if they are known."""


@reading()
def build(order: Order, entry: Path) -> None:
    """Writes the transcode or the fake into the folder `entry`."""
    source, crf = Source(order.clip, order.root), order.job.settings.crf
    if not order.forger:
        transcode(source, entry, crf)
        return
    sound = _sound(source)
    if order.external and source.is_still:
        raise ClipError("not a video", f"{order.forger} needs a video with sound")
    if order.external and sound is None:
        raise ClipError("no sound", f"{order.forger} needs a video with sound")
    if sound is not None:
        sound = voice.driving(sound, _sound(Source(order.driver, order.root)) if order.driver else None)
    track = _track(order, source)
    with scratch_folder(order.cache.root.absolute()) as scratch:
        take = Take(source, track, sound, np.random.default_rng(order.seed), _program(order, scratch))
        frames = _forged_or_blank(FORGERS[order.forger].forge(take))
        _write(entry, source, frames, sound, crf, bool(order.clip.keypoints))
    write_json(entry / POSITION, track.position)


def transcode(source: Source, entry: Path, crf: int) -> None:
    """Fills the folder `entry` with the clip as a real one is built."""
    given = read_keypoints(source.root / source.clip.keypoints) if source.clip.keypoints else {}
    frames = ((image, given.get(index)) for index, image in source.frames())
    _write(entry, source, frames, _sound(source), crf, bool(source.clip.keypoints))


def _sound(source: Source) -> np.ndarray | None:
    sound = source.sound()
    return None if sound is None else voice.normalised(sound)


def _program(order: Order, scratch: Path) -> Program | None:
    job, name = order.job, order.forger
    return (
        Program(locate(name, job.generators[name], job.base), scratch, job.settings.timeout_s)
        if order.external
        else None
    )


def _track(order: Order, source: Source) -> Track:
    def find_faces(entry: Path) -> None:
        with unchanged(source_files(order.clip, order.root), order.cache):
            # Opened afresh, so that nothing read before this check can reach the entry.
            np.save(entry / TRACK, follow(Source(order.clip, order.root), order.job.faces).rows)

    track = Track(np.load(order.cache.get_or_build(order.track_key, find_faces) / TRACK))
    seen, frames = int(track.seen.sum()), len(source.indices)
    if seen < max(1, math.ceil(order.job.faces.settings.min_kept * frames)):
        raise ClipError("no face", f"{seen} of {frames} frames had a face to alter")
    return track


def _forged_or_blank(shots: Iterable[Shot]) -> Iterator[Frame]:
    """Extraction may find a face that we missed, and would label it fake. So an unaltered frame shows nothing."""
    for image, face in shots:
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
