"""A cache of folders, keyed by content, that several processes and machines can share."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from operadata.clips import is_system_file
from operadata.common.errors import InputError
from operadata.common.files import digest, move_into_place, sha256
from operadata.common.scratch import lock_until_closed, locked, remove_abandoned, scratch_folder

CHECKSUM = ".checksum"
"""The file in each entry that holds its checksum. Its modification time is the entry's last use."""
NAMED_BY_KEY = re.compile(r"([0-9a-f]{64})(\.\w+)?")


@dataclass(frozen=True)
class Cache:
    """A key is a `digest` of everything that decides the entry. Entries are read-only, and safe to delete."""

    root: Path

    def get(self, key: str) -> Path | None:
        """Returns the entry's folder after checking every file in it, or None if it is missing or damaged."""
        entry = self._path(key)
        _record_use(entry)
        with suppress(OSError):
            if (entry / CHECKSUM).read_bytes() == _checksum(key, entry):
                return entry
        return None

    def get_or_build(self, key: str, build: Callable[[Path], object]) -> Path:
        """Returns the entry's folder. If it is missing or damaged, `build` first fills an empty folder to replace it.

        Nothing is stored if `build` raises. Other processes that want the same entry wait for this one.
        """
        entry = self._path(key)
        _record_use(entry)
        if self.get(key):
            return entry
        with locked(entry.with_suffix(".lock")):
            if not self.get(key):
                with scratch_folder(self.root) as scratch:
                    (new := scratch / key).mkdir()
                    build(new)
                    (new / CHECKSUM).write_bytes(_checksum(key, new))
                    move_into_place(new, entry)
        return entry

    def require(self, key: str) -> Path:
        """Returns the checked folder of an entry that was built earlier in this run."""
        if found := self.get(key):
            return found
        raise InputError(f"{self._path(key)} was deleted or damaged during the run. Run again to rebuild it.")

    def prune(self, unused_since: float) -> None:
        """Removes the entries last used before that time, and older files named after a key, such as checkpoints.

        Whatever belongs to an entry that is being built is kept.
        """
        for path in [*self.root.glob("*"), *self.root.glob("??/*")]:
            if name := NAMED_BY_KEY.fullmatch(path.name):
                with (
                    suppress(BlockingIOError, FileNotFoundError),
                    scratch_folder(self.root) as trash,
                    locked(self._path(name[1]).with_suffix(".lock"), wait=False),
                ):
                    _move_if_unused(path, unused_since, trash / path.name)
        for folder in self.root.glob("??"):
            with suppress(OSError):  # It is not empty.
                folder.rmdir()
        remove_abandoned(self.root)

    def _path(self, key: str) -> Path:
        return self.root / key[:2] / key


def _record_use(entry: Path) -> None:
    with suppress(OSError), (entry / CHECKSUM).open("rb") as file:  # The entry may be missing or read-only.
        lock_until_closed(file.fileno(), shared=True)
        os.utime(file.fileno())


def _move_if_unused(path: Path, since: float, target: Path) -> None:
    if not (path / CHECKSUM).exists():
        if path.suffix != ".lock" and path.stat().st_mtime < since:
            path.rename(target)
        return
    with (path / CHECKSUM).open("r+b") as file:
        lock_until_closed(file.fileno())  # So that no use is recorded between the check and the move.
        if os.fstat(file.fileno()).st_mtime < since:
            path.rename(target)


def _checksum(key: str, folder: Path) -> bytes:
    files = sorted(file for file in folder.rglob("*") if file.is_file() and not is_system_file(file.name))
    return digest(key, [(file.relative_to(folder).as_posix(), sha256(file)) for file in files]).encode()
