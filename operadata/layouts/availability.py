"""Tells deleted files from files that are only unreachable, such as those on a disk that is not mounted."""

import errno
import os
import time
from collections.abc import Callable
from pathlib import Path

from operadata.clips import is_system_file
from operadata.common.errors import InputError

RETRY_DELAYS_S = (0.5, 1.0, 2.0)


class UnreachableError(InputError):
    """A file or folder cannot be reached now, and may be reachable later."""


def with_retries[Result](action: Callable[[], Result]) -> Result:
    """Runs the action, and runs it again after each of `RETRY_DELAYS_S` while it raises `UnreachableError`."""
    for delay in RETRY_DELAYS_S:
        try:
            return action()
        except UnreachableError:
            time.sleep(delay)
    return action()


def unreadable(path: Path | str, error: OSError) -> UnreachableError:
    return UnreachableError(f"{path} cannot be read: {error.strerror}. Restore access to it, or remove it.")


def is_present(path: Path | str) -> bool:
    """Returns whether the path exists. Raises `UnreachableError` if a broken link or an I/O error hides the answer."""
    try:
        os.stat(path)  # noqa: PTH116 - building a Path would cost more than the call, once for each file.
    except ValueError:  # The name holds a null character.
        return False
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG):
            raise unreadable(path, error) from error
        nearest = _nearest_entry(path)
        if nearest.is_symlink() and not nearest.exists():
            raise UnreachableError(
                f"{nearest} is a broken link to {nearest.readlink()}. Connect its disk, or delete the link."
            ) from error
        return False
    return True


def _require_not_unmounted(path: Path) -> None:
    """Raises `UnreachableError` if the path is, or should be inside, an empty folder, as a bare mount point is."""
    nearest = _nearest_entry(path)
    try:
        is_empty = nearest.is_dir() and all(is_system_file(entry.name) for entry in nearest.iterdir())
    except OSError as error:
        raise unreadable(nearest, error) from error
    if is_empty:
        raise UnreachableError(
            f"{nearest} held footage and is now empty. Mount its disk, or delete the folder if the footage is gone."
        )


def require_deleted_or_readable(path: Path) -> None:
    """Checks that a file which is no longer listed did not drop out because it is unreachable."""
    if not is_present(path) or path.is_dir():
        _require_not_unmounted(path)
        return
    try:
        with path.open("rb") as stream:
            stream.read(1)
    except OSError as error:
        raise unreadable(path, error) from error


def _nearest_entry(path: Path | str) -> Path:
    """Returns the path itself or its nearest ancestor that exists, counting a broken link as existing."""
    path = Path(path).absolute()
    return next(entry for entry in (path, *path.parents) if os.path.lexists(entry))
