"""Building one file. Real clips and fakes share the same steps: decode, edit, encode."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from operadata.common.errors import CANNOT_OPEN, ClipError
from operadata.common.files import write_json
from operadata.common.scratch import scratch_folder
from operadata.common.sources import source_files, unchanged
from operadata.faces.keypoint_files import read_keypoints, write_keypoints
from operadata.forgers import voice
from operadata.forgers.bitrate import write_at_size_of, write_real
from operadata.forgers.inputs import ForgerInput, Frames
from operadata.forgers.job import ForgeTask
from operadata.forgers.mark import mark_as_built
from operadata.forgers.program import Program
from operadata.forgers.registry import forger_of, locate
from operadata.forgers.source import Source
from operadata.forgers.track import Track, follow
from operadata.media.footage import reading
from operadata.media.images import to_jpeg
from operadata.media.writer import FPS

VIDEO, STILL, KEYPOINTS, HAS_SOUND = "clip.mp4", "clip.jpg", "keypoints.csv", "has-sound"
TRACK, POSITION, LEFT_OUT = "track.npz", "position.json", "left-out.json"
JPEG_QUALITY = 95


@reading()
def build(task: ForgeTask, entry: Path) -> None:
    """Writes the transcode or the fake into the folder `entry`. A fake needs its transcode in the cache."""
    (_build_fake if task.forger else _build_transcode)(task, entry)


def transcode(source: Source, entry: Path, crf: int) -> None:
    """Writes the clip into the folder `entry`, unaltered but encoded as fakes are."""
    _write(entry, source, source.images, _sound(source), crf)


def _build_transcode(task: ForgeTask, entry: Path) -> None:
    source, track = _shared_frames(task)
    transcode(source, entry, task.job.settings.crf)
    if track:
        start_s = source.passage.start_s
        gaps = [[round(start_s + frame / FPS, 2) for frame in span] + [reason] for *span, reason in track.gaps()]
        write_json(entry / LEFT_OUT, gaps)
        write_json(entry / POSITION, track.position)


def _build_fake(task: ForgeTask, entry: Path) -> None:
    source = Source(task.clip, task.root)
    if task.external and source.is_still:
        raise ClipError("not a video", f"{task.forger} needs a video with sound")
    if task.external and _sound(source) is None:
        raise ClipError("no sound", f"{task.forger} needs a video with sound")
    track = _track(task)
    source = source.only(track.usable)
    sound = _sound(source)
    if task.external and sound is None:
        raise ClipError("no sound", f"{task.forger} needs sound while the face is seen")
    # A built-in forger ignores the real lips, so it can keep the sound, which then has no joins to give it away.
    if sound is not None and (task.driver or task.external):
        other = _sound(_shared_frames(replace(task, clip=task.driver))[0]) if task.driver else None
        sound = voice.driving_sound(sound, other)
    with scratch_folder(task.cache.root.absolute()) as scratch:
        frames = forger_of(task.forger).forge(ForgerInput(source, track, sound, task.seed, _program(task, scratch)))
        real = task.cache.require(replace(task, forger="", driver=None).key) / VIDEO
        _write(entry, source, frames, sound, task.job.settings.crf, real)
    write_json(entry / POSITION, track.position)


def _shared_frames(task: ForgeTask) -> tuple[Source, Track | None]:
    """Returns the frames that a clip's fakes have, and their track. A clip that gets no fakes is kept whole."""
    source = Source(task.clip, task.root)
    try:
        track = _track(task) if task.has_fakes else None
    except ClipError as error:
        if error.reason == CANNOT_OPEN:
            raise
        track = None
    return source.only(track.usable) if track else source, track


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


def _track(task: ForgeTask) -> Track:
    """Returns the face to forge, from the cache if the clip's transcode or another fake has found it."""

    def find_faces(entry: Path) -> None:
        with unchanged(source_files(task.clip, task.root), task.cache):
            # Opened afresh, so that nothing read before this check can reach the entry.
            follow(Source(task.clip, task.root), task.job.faces).save(entry / TRACK)

    track = Track.load(task.cache.get_or_build(task.track_key, find_faces) / TRACK)
    usable, frames = len(track.rows), len(track.reasons)
    if usable < max(1, math.ceil(task.job.faces.settings.min_kept * frames)):
        raise ClipError(track.most_common_reason(), f"{usable} of {frames} frames had a face to alter")
    return track


def _write(
    folder: Path, source: Source, frames: Frames, sound: np.ndarray | None, crf: int, real: Path | None = None
) -> None:
    folder.mkdir(exist_ok=True)
    if source.is_still:
        (folder / STILL).write_bytes(to_jpeg(next(frames()), JPEG_QUALITY))
    elif real:
        write_at_size_of(real, folder / VIDEO, frames, sound, crf)
    else:
        write_real(folder / VIDEO, frames, sound, crf)
    mark_as_built(folder / (STILL if source.is_still else VIDEO))
    if source.clip.keypoints:
        given = read_keypoints(source.root / source.clip.keypoints)
        rows = {frame: given[index] for frame, index in enumerate(source.indices.tolist()) if index in given}
        write_keypoints(folder / KEYPOINTS, {frame: row for frame, row in rows.items() if np.isfinite(row).all()})
    if sound is not None:
        (folder / HAS_SOUND).touch()
