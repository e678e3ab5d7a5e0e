"""Opens any clip: a video, a still or a folder of frames, on disk or inside a tar archive."""

import re
import tarfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from gzip import BadGzipFile
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast

from operadata.clips import is_still, is_system_file
from operadata.common.errors import CANNOT_OPEN, ClipError
from operadata.common.files import files_in
from operadata.common.hashing import file_stamp
from operadata.common.sources import LARGE_BYTES
from operadata.media.checked_file import CheckedFile
from operadata.media.container import Opener
from operadata.media.formats import HEADER_BYTES, kind_of, kind_of_header, still_format
from operadata.media.stills import Stills
from operadata.media.video import Video

Footage = Video | Stills


def open_footage(path: Path, member: str = "") -> tuple[Footage, int]:
    """Returns the footage and its size in bytes. `member` names a clip inside the archive at `path`."""
    with reading():
        if not member and path.is_file() and (stamp := file_stamp(path))[0] > LARGE_BYTES:
            return _open_large(path.absolute(), tuple(stamp))
        return _open(_archived(path, member) if member else _on_disk(path))


@lru_cache(maxsize=4)
def _open_large(path: Path, _stamp: tuple[int, ...]) -> tuple[Footage, int]:
    """Opening reads the whole file, and a long recording is opened for each of its passages, so it is cached."""
    return _open(_on_disk(path))


def check_not_truncated(footage: Footage, end_s: float | None) -> None:
    """Raises `ClipError` if the file is truncated before `end_s`, which by default is the end of the video."""
    if not isinstance(footage, Video) or (end_s is not None and end_s <= footage.decoded_s):
        return
    if footage.declared_s > footage.decoded_s:
        found = f"only {footage.decoded_s:.2f} s of {footage.declared_s:.2f} s can be decoded"
        raise ClipError("truncated", f"{found}; copy the file again, or give end_s in a manifest to use that part")


@contextmanager
def reading() -> Iterator[None]:
    """Converts disk and archive errors into `ClipError`."""
    try:
        yield
    except (EOFError, tarfile.TarError, zlib.error, BadGzipFile) as error:
        raise ClipError("unreadable", "the archive is damaged") from error
    except OSError as error:
        _archive.cache_clear()  # Its file handle may be stale.
        raise ClipError(CANNOT_OPEN, error.strerror or "") from error


def _open(files: dict[str, tuple[Opener, int]]) -> tuple[Footage, int]:
    if not files:
        raise ClipError("unreadable", "it holds no frames")
    names = sorted(files, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])
    size = sum(files[name][1] for name in names)
    if not size:
        raise ClipError("unreadable", "the file is empty")
    openers: list[Opener] = [partial(_open_checked, files[name][0]) for name in names]
    with openers[0]() as stream:
        header = stream.read(HEADER_BYTES)
    if len(openers) > 1 or kind_of_header(header, names[0]) == "still":
        return Stills(openers, still_format(header) or "unknown"), size
    return Video(openers[0]), size


def _open_checked(opener: Opener) -> BinaryIO:
    return cast(BinaryIO, CheckedFile(opener()))


def _on_disk(path: Path) -> dict[str, tuple[Opener, int]]:
    """Returns an opener and the size for a file, or for each image in a folder, by name."""
    files = [file for file in files_in(path) if kind_of(file) == "still"] if path.is_dir() else [path]
    return {file.name: (cast(Opener, partial(file.open, "rb")), file.stat().st_size) for file in files}


def _archived(path: Path, member: str) -> dict[str, tuple[Opener, int]]:
    """Returns an opener and the size for an archive member, or for each image in an archived folder, by name."""
    archive, contents = _archive(path, path.stat().st_ctime_ns)

    def opener(entry: tarfile.TarInfo) -> BinaryIO:
        return cast(BinaryIO, archive.extractfile(entry))

    entries = contents.get(PurePosixPath(member), [])
    return {PurePosixPath(entry.name).name: (partial(opener, entry), entry.size) for entry in entries}


@lru_cache(maxsize=1)
def _archive(path: Path, _changed_ns: int) -> tuple[tarfile.TarFile, dict[PurePosixPath, list[tarfile.TarInfo]]]:
    """Returns the open archive and its entries by member name. It is cached, as its clips are read consecutively."""
    file = CheckedFile(path.open("rb"))
    try:
        archive = tarfile.open(fileobj=cast(BinaryIO, file))  # noqa: SIM115
    finally:
        file.raise_read_error()
    contents = defaultdict(list)
    with suppress(tarfile.ReadError, EOFError):  # In a truncated archive, the earlier entries are still usable.
        for entry in archive:
            name = PurePosixPath(entry.name)
            if entry.isfile() and not is_system_file(name.name):
                contents[name].append(entry)
                if is_still(name):
                    contents[name.parent].append(entry)
    return archive, contents
