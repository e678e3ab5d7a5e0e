"""Lists folders and reads text files. Relative paths are strings with `/`, which is far faster than `Path`."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from operadata.clips import is_system_file
from operadata.common.errors import InputError
from operadata.layouts.availability import is_present, unreadable

MISSING = "file missing"

# Unlike `Path.exists`, this does not raise on a name that is too long or holds a null.
exists = os.path.exists


def dataset_root(path: Path) -> Path:
    """Returns the folder that `Clip.path` is relative to: a manifest's parent, or the folder itself."""
    return (path.parent if path.is_file() else path).resolve()


def require(path: Path) -> None:
    if not is_present(path):
        raise InputError(f"{path} does not exist.")


def join(*parts: str) -> str:
    return "/".join(filter(None, parts))


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def stem(path: str) -> str:
    name = path.rpartition("/")[2]
    return name.rpartition(".")[0] or name


@contextmanager
def readable(path: Path | str) -> Iterator[None]:
    """Converts an error in reading `path` to an `InputError` that names the file."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8').") from error
    except OSError as error:
        raise unreadable(path, error) from error


def read_text(path: Path) -> str:
    with readable(path):
        return path.read_text(encoding="utf-8-sig")


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON. Download it again.") from error


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yields the line number and stripped text of each line that is not blank."""
    return ((number, line.strip()) for number, line in enumerate(text.splitlines(), 1) if line.strip())


def subfolders(folder: Path) -> list[str]:
    """Returns the sorted names of the subfolders, without system folders. An absent folder has none."""
    entries = _entries(folder)
    # A broken link may stand for a folder, so `is_present` has to report it.
    return [entry.name for entry in entries if (not entry.is_symlink() or is_present(entry.path)) and entry.is_dir()]


def files_in(folder: Path) -> list[str]:
    """Returns the sorted names of the files, without system files. An absent folder has none."""
    return [entry.name for entry in _entries(folder) if not _is_folder(entry)]


def walk(folder: Path, check_links: bool = False) -> Iterator[str]:
    """Yields the relative path of every file below `folder`. Links are followed, unless that would loop.

    With `check_links`, a broken link raises `UnreachableError`. Without it, the link is yielded like a file.
    """
    stack: list[tuple[str, tuple[Path, ...]]] = [("", (folder.resolve(),))]
    while stack:
        prefix, ancestors = stack.pop()
        for entry in _entries(folder / prefix):
            if not _is_folder(entry):
                if not (check_links and entry.is_symlink()) or is_present(entry.path):
                    yield prefix + entry.name
            elif not entry.is_symlink():
                stack.append((f"{prefix}{entry.name}/", ancestors))
            else:
                target, visited = Path(entry.path).resolve(), (*ancestors, (folder / prefix).resolve())
                if not any(place.is_relative_to(target) for place in visited):
                    stack.append((f"{prefix}{entry.name}/", visited))


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with readable(folder):
        if not is_present(folder) or not folder.is_dir():
            return []
        with os.scandir(folder) as entries:
            return sorted((entry for entry in entries if not is_system_file(entry.name)), key=lambda entry: entry.name)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # The entry is a link to itself.
        return False
