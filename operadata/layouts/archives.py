"""Lists the members of tar archives. Member names are never used as paths on disk."""

import os
import posixpath
import tarfile
import zlib
from collections.abc import Callable
from pathlib import Path

from operadata.clips import Clip, Listing, is_system_file
from operadata.common.errors import InputError
from operadata.layouts.availability import unreadable
from operadata.layouts.listing import note

BLOCK = tarfile.BLOCKSIZE
END = bytes(BLOCK)
FAULTS = (tarfile.TarError, OSError, EOFError, zlib.error)


def is_archive(name: str) -> bool:
    return name.lower().endswith((".tar", ".tar.gz", ".tgz"))


def members(root: Path, archive: str, label: int, listing: Listing) -> list[str]:
    """Returns the archive's file names, without system files. A broken archive has none, and is listed as a reject."""
    try:
        names = _list_fast(root / archive) or _list_with_tarfile(root / archive)
    except FAULTS as error:
        if isinstance(error, OSError) and error.errno:  # gzip reports bad data as an OSError with no errno.
            raise unreadable(root / archive, error) from error
        listing.clips.append(Clip(archive, archive, label, problem="broken archive"))
        return []
    kept, unsafe = [], []
    for name in names:
        parts = [part for part in name.split("/") if part not in ("", ".")]
        if name.startswith("/") or ".." in parts:
            unsafe.append(name)
        elif not any(map(is_system_file, parts)):
            kept.append("/".join(parts))
    note(listing, f"Members of {archive} skipped because their paths point outside it", unsafe)
    return kept


def texts(archive: Path, wanted: Callable[[str], bool]) -> dict[str, str]:
    """Returns the text of each member whose file name `wanted` accepts."""
    try:
        with tarfile.open(archive) as tar:
            chosen = (member for member in tar if member.isfile() and wanted(posixpath.basename(member.name)))
            return {
                member.name: file.read().decode("utf-8-sig") for member in chosen if (file := tar.extractfile(member))
            }
    except (*FAULTS, UnicodeDecodeError) as error:
        raise InputError(f"{archive} is broken. Download it again.") from error


def _list_with_tarfile(archive: Path) -> list[str]:
    with tarfile.open(archive) as tar:
        names = [member.name for member in tar if member.isfile()]
        # tarfile takes a missing or damaged header for the end of the archive.
        assert tar.fileobj
        tar.fileobj.seek(tar.offset)
        if tar.fileobj.read(BLOCK) != END:
            raise tarfile.ReadError("no end marker")
    return names


def _list_fast(archive: Path) -> list[str] | None:
    """Lists an uncompressed archive much faster than tarfile does, or returns None if it needs tarfile."""
    names: list[str] = []
    offset, long_name = 0, b""
    with archive.open("rb", buffering=0) as file:
        while (header := file.read(BLOCK)) != END:
            kind, digits = header[156:157], header[124:136].strip(b"\0 ")
            has_prefix = header[345:346] != b"\0"
            if header[257:262] != b"ustar" or kind not in b"05L" or has_prefix or digits.strip(b"01234567"):
                return None
            size = int(digits or b"0", 8)
            if kind == tarfile.REGTYPE:
                names.append(os.fsdecode((long_name or header[:100]).partition(b"\0")[0]))
            long_name = file.read(min(size, 4096)) if kind == b"L" else b""
            offset += BLOCK + size + -size % BLOCK
            file.seek(offset)
    return names
