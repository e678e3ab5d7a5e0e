"""A cache of folders, keyed by content, that several processes and machines can share."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from operadata.clips import is_system_file
from operadata.common.errors import InputError
from operadata.common.files import digest, move_into_place, sha256
from operadata.common.scratch import locked, scratch_folder

CHECKSUM = ".checksum"


@dataclass(frozen=True)
class Cache:
    """A key is a `digest` of everything that decides the entry. Entries are read-only, and safe to delete."""

    root: Path

    def get(self, key: str) -> Path | None:
        """Returns the entry's folder after checking every file in it, or None if it is missing or damaged."""
        entry = self._path(key)
        with suppress(OSError):
            if (entry / CHECKSUM).read_bytes() == _checksum(key, entry):
                return entry
        return None

    def get_or_build(self, key: str, build: Callable[[Path], object]) -> Path:
        """Returns the entry's folder. If it is missing or damaged, `build` first fills an empty folder to replace it.

        Nothing is stored if `build` raises. Other processes that want the same entry wait for this one.
        """
        if found := self.get(key):
            return found
        entry = self._path(key)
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

    def _path(self, key: str) -> Path:
        return self.root / key[:2] / key


def _checksum(key: str, folder: Path) -> bytes:
    files = sorted(file for file in folder.rglob("*") if file.is_file() and not is_system_file(file.name))
    return digest(key, [(file.relative_to(folder).as_posix(), sha256(file)) for file in files]).encode()
