"""Keeps uploaded files on disk in the form in which `predict` and a browser's player need them."""

import filecmp
import shutil
import tempfile
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from assets.study.workspace import Workspace
from operabench.prediction import KEYPOINTS
from operadata.common.errors import ClipError
from operadata.media.footage import open_footage
from operadata.media.sound import read_sound
from operadata.media.timeline import Passage
from operadata.media.video import Video
from operadata.media.writer import write_video

PLAYABLE_SUFFIXES, PLAYABLE_CODECS = {".mp4", ".m4v", ".webm"}, {"h264", "vp8", "vp9", "av1"}
MAX_PREVIEW_S, PREVIEW_PIXELS = 600, 640


@dataclass(frozen=True)
class Playback:
    """A video's length, and a file that browsers can play, or None if it is too long to convert."""

    duration_s: float
    decoded_s: float
    file: Path | None


@dataclass(frozen=True)
class Upload:
    """An uploaded file, under its own name in a folder of its own."""

    path: Path

    @cached_property
    def playback(self) -> Playback | None:
        """How to play it, or None if it is not a readable video."""
        try:
            video, _ = open_footage(self.path)
            return (
                Playback(video.declared_s, video.decoded_s, self._playable(video)) if isinstance(video, Video) else None
            )
        except ClipError:
            return None

    def _playable(self, video: Video) -> Path | None:
        if self.path.suffix.lower() in PLAYABLE_SUFFIXES and video.codec in PLAYABLE_CODECS:
            return self.path
        if video.decoded_s > MAX_PREVIEW_S:
            return None
        preview = Path(tempfile.mkdtemp(dir=self.path.parent), "preview.mp4")
        _write_preview(video, preview)
        return preview


def store(files: Sequence[Path], folder: Path, workspaces: Iterable[Workspace]) -> list[Upload]:
    """Move the files into `folder`, each beside its keypoints file if one was uploaded or a workspace has one.

    `predict` finds a clip's keypoints beside it on disk, and without them the same clip would score differently.
    """
    sidecars = {file.with_suffix(KEYPOINTS).name for file in files}
    uploaded = {file.name: file for file in files if file.name in sidecars}
    known = [path for workspace in workspaces for path in _keypoint_files(workspace)]
    uploads = []
    for file in dict.fromkeys(file for file in files if file.name not in uploaded):
        path = file.move_into(tempfile.mkdtemp(dir=folder))
        if keypoints := uploaded.get(path.with_suffix(KEYPOINTS).name) or _keypoints_of(path, known):
            shutil.copy(keypoints, path.with_suffix(KEYPOINTS))
        uploads.append(Upload(path))
    for file in uploaded.values():
        file.unlink()
    return uploads


def _keypoint_files(workspace: Workspace) -> list[Path]:
    return [*workspace.rendered("").rglob(f"*{KEYPOINTS}"), *workspace.data("").rglob(f"*{KEYPOINTS}")]


def _keypoints_of(upload: Path, keypoint_files: Iterable[Path]) -> Path | None:
    """Return the keypoints file that lies beside a clip with the upload's content."""
    for keypoints in keypoint_files:
        clip = keypoints.with_name(keypoints.name.removesuffix(KEYPOINTS) + upload.suffix)
        if clip.is_file() and filecmp.cmp(clip, upload, shallow=False):
            return keypoints
    return None


def _write_preview(video: Video, path: Path) -> None:
    """Write a small H.264 copy with the same timing."""
    scale = min(1, PREVIEW_PIXELS / max(video.width, video.height))
    size = max(2, round(video.width * scale)), max(2, round(video.height * scale))
    shown = Passage.of(video.times).frames_at_25_fps().tolist()

    def images() -> Iterator[np.ndarray]:
        written = 0
        for index, image in video.frames(sorted(set(shown))):
            due = bisect_right(shown, index)
            yield from [cv2.resize(image, size, interpolation=cv2.INTER_AREA)] * (due - written)
            written = due

    sound = read_sound(video, [(0, video.decoded_s)])
    write_video(path, images(), np.nan_to_num(sound.spans[0]) if sound else None)
