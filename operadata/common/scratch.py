"""File locks, and temporary folders that are cleaned up even after their process was killed.

A process holds a lock on each of its temporary folders. The system releases it however the process ends, so a folder
whose lock is free has been abandoned.
"""

import fcntl
import math
import os
import secrets
import shutil
import socket
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

OTHER_HOST_GRACE_S = 7 * 24 * 3600
"""How long another machine's folders are kept, because some network file systems do not share locks."""


@contextmanager
def locked(path: Path, wait: bool = True, shared: bool = False) -> Iterator[None]:
    """Holds the lock file `path`, and then deletes it. Without `wait`, a held lock raises BlockingIOError.

    Any number of processes can hold it `shared`. They leave the file, since another may still hold it.
    """
    while True:
        with _open_creating_folders(path) as descriptor:
            lock_until_closed(descriptor, wait, shared)
            # The previous holder may have deleted the file after we opened it.
            if _is_at(descriptor, path):
                try:
                    yield
                finally:
                    if not shared:
                        path.unlink(missing_ok=True)
                return


def lock_until_closed(descriptor: int, wait: bool = True, shared: bool = False) -> None:
    """Locks an open file, which may hold data of its own."""
    fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yields a new, empty, hidden folder under `parent`, and removes it and any abandoned ones there."""
    folder = _area(parent) / f"{_host()}-{secrets.token_hex(8)}"
    remove_abandoned(parent)
    try:
        with locked(folder.with_suffix(".lock")):
            folder.mkdir()
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
    finally:
        remove_abandoned(parent)


def remove_abandoned(parent: Path) -> None:
    """Removes the temporary folders under `parent` whose processes have ended."""
    area = _area(parent)
    for path in list(area.glob("????????-????????????????*")):
        with suppress(OSError):  # It is in use, or another process has just removed it.
            if path.name.startswith(_host()) or time.time() - path.stat().st_mtime > OTHER_HOST_GRACE_S:
                with locked(path.with_suffix(".lock"), wait=False):
                    shutil.rmtree(path.with_suffix(""), ignore_errors=True)
    with suppress(OSError):  # It is not empty.
        area.rmdir()


def oldest_start(parent: Path) -> float:
    """Returns when the oldest temporary folder under `parent`, of any user, was made. Infinity if there is none."""
    times = [math.inf]
    for lock in parent.glob(".partial-*/*.lock"):
        with suppress(FileNotFoundError):
            times.append(lock.stat().st_mtime)
    return min(times)


def _area(parent: Path) -> Path:
    """The folder that holds this user's temporary folders, so that finding them never lists a large `parent`."""
    return parent / f".partial-{os.getuid()}"


def _host() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"


@contextmanager
def _open_creating_folders(path: Path) -> Iterator[int]:
    path.parent.parent.mkdir(parents=True, exist_ok=True)
    while True:
        with suppress(FileExistsError):
            path.parent.mkdir()
        try:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
            break
        except FileNotFoundError:  # Another process removed the folder while it was empty.
            if path.parent.is_symlink():
                raise
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False
