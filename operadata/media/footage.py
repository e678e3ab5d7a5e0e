"""One way to open any clip: a video, a still or a folder of frames, on disk or inside a tar archive."""

import re
import tarfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from gzip import BadGzipFile
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast

import numpy as np

from operadata.clips import is_still, is_system_file
from operadata.common.errors import ClipError
from operadata.common.files import files_in
from operadata.media.container import Opener
from operadata.media.images import read_still
from operadata.media.video import Video
from operadata.media.writer import FPS

CANNOT_OPEN = "file cannot be opened"


class Stills:
    """One still, or numbered frames, which are taken to lie 1/25 s apart."""

    continuous = False

    def __init__(self, openers: Sequence[Opener], suffix: str) -> None:
        self._openers = openers
        self.codec = suffix.lower().lstrip(".").replace("jpg", "jpeg")
        self.times = np.arange(len(openers)) / FPS
        _, first = next(self.frames(range(len(openers))), (0, None))
        if first is None:
            raise ClipError("unreadable", "it holds no whole image")
        self.height, self.width = first.shape[:2]

    def frames(self, indices: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
        for index in indices:
            try:
                with self._openers[index]() as stream:
                    image = read_still(stream)
            except ClipError:
                if len(self._openers) == 1:
                    raise
                continue
            yield index, image


Footage = Video | Stills


def open_footage(path: Path, member: str = "") -> tuple[Footage, int]:
    """The footage, and its size in bytes."""
    with reading():
        return _open(_archived(path, member) if member else _on_disk(path))


@contextmanager
def reading() -> Iterator[None]:
    """Turns the faults of disks and archives into `ClipError`."""
    try:
        yield
    except (EOFError, tarfile.TarError, zlib.error, BadGzipFile) as error:
        raise ClipError("unreadable", "the archive is damaged") from error
    except OSError as error:
        raise ClipError(CANNOT_OPEN, error.strerror or "") from error


def _open(files: dict[str, tuple[Opener, int]]) -> tuple[Footage, int]:
    if not files:
        raise ClipError("unreadable", "it holds no frames")
    names = sorted(files, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])
    size = sum(files[name][1] for name in names)
    if not size:
        raise ClipError("unreadable", "the file is empty")
    if is_still(names[0]):
        return Stills([files[name][0] for name in names], PurePosixPath(names[0]).suffix), size
    return Video(files[names[0]][0]), size


def _on_disk(path: Path) -> dict[str, tuple[Opener, int]]:
    files = [file for file in files_in(path) if is_still(file)] if path.is_dir() else [path]
    return {file.name: (cast(Opener, partial(file.open, "rb")), file.stat().st_size) for file in files}


def _archived(path: Path, member: str) -> dict[str, tuple[Opener, int]]:
    archive, contents = _archive(path, path.stat().st_mtime_ns)

    def opener(entry: tarfile.TarInfo) -> BinaryIO:
        return cast(BinaryIO, archive.extractfile(entry))

    entries = contents.get(PurePosixPath(member), [])
    return {PurePosixPath(entry.name).name: (partial(opener, entry), entry.size) for entry in entries}


@lru_cache(maxsize=1)
def _archive(path: Path, _modified: int) -> tuple[tarfile.TarFile, dict[PurePosixPath, list[tarfile.TarInfo]]]:
    """The archive, kept open because its clips come one after another, and what each member name stands for."""
    archive = tarfile.open(path)  # noqa: SIM115
    contents = defaultdict(list)
    with suppress(tarfile.ReadError, EOFError):  # What lies before a cut is whole.
        for entry in archive:
            name = PurePosixPath(entry.name)
            if entry.isfile() and not is_system_file(name.name):
                contents[name].append(entry)
                if is_still(name):
                    contents[name.parent].append(entry)
    return archive, contents
