"""The content that a clip's cache keys are made of, and a check that its files still hold that content."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from operadata.clips import Clip
from operadata.common.cache import Cache
from operadata.common.errors import TransientError
from operadata.common.files import digest, sha256
from operadata.common.hashing import file_stamp

LARGE_BYTES = 32 << 20
"""A larger file may hold many clips, so the cache remembers that its hash was right."""


@dataclass(frozen=True)
class SourceFile:
    path: Path
    sha256: str


def content_of(clip: Clip) -> list[object]:
    """Returns the fields that decide a clip's pixels and face. Its name is not one, so renaming it decodes nothing."""
    passage = [clip.built_sha256] if clip.built else [clip.sha256, clip.member, clip.start_s, clip.end_s]
    return [*passage, clip.face_x, clip.face_y, clip.face_size, clip.keypoints_sha256, clip.cropped]


def source_files(clip: Clip, root: Path) -> list[SourceFile]:
    """Returns the clip's footage, and its keypoints if it has any."""
    name, checksum = (clip.built, clip.built_sha256) if clip.built else (clip.path, clip.sha256)
    keypoints = [SourceFile(root / clip.keypoints, clip.keypoints_sha256)] if clip.keypoints else []
    return [SourceFile(root / name, checksum), *keypoints]


@contextmanager
def unchanged(files: Sequence[SourceFile], cache: Cache) -> Iterator[None]:
    """Raises `TransientError` unless each file has its hash when the block starts, and is not touched until it ends.

    A second hash would not do: it misses a file that was overwritten and then restored.
    """
    stamps = {file: file_stamp(file.path) for file in files}
    for file, stamp in stamps.items():
        _check_hash(file, stamp, cache)
    try:
        yield
    finally:  # Also after an error, which the change may have caused.
        for file, stamp in stamps.items():
            _check_stamp(file, stamp)


def _check_hash(file: SourceFile, stamp: list[int], cache: Cache) -> None:
    def check(*_: Path) -> None:
        if sha256(file.path) != file.sha256:
            raise TransientError(f"{file.path} has changed since the clips were listed")
        _check_stamp(file, stamp)

    if stamp[0] > LARGE_BYTES:
        cache.get_or_build(digest("verified", str(file.path.absolute()), stamp, file.sha256), check)
    else:
        check()


def _check_stamp(file: SourceFile, stamp: list[int]) -> None:
    if file_stamp(file.path) != stamp:
        raise TransientError(f"{file.path} changed while it was being read")
