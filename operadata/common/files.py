"""Hashing files, and writing them atomically."""

import hashlib
import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from operadata.clips import is_system_file
from operadata.common.scratch import scratch_folder


def digest(*values: Any) -> str:
    """Returns the SHA-256 of values that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def sha256(path: Path) -> str:
    """Returns the hash of a file's bytes, or of a folder's file names and bytes."""
    if path.is_dir():
        return digest([(file.name, sha256(file)) for file in files_in(path)])
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def files_in(folder: Path) -> list[Path]:
    """Returns the folder's files in order, without system files such as `.DS_Store`."""
    return sorted(file for file in folder.iterdir() if file.is_file() and not is_system_file(file.name))


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yields a hidden path to fill with a file or a folder, which replaces `path` only if the block finishes."""
    with scratch_folder(path.parent) as scratch:
        yield scratch / path.name
        move_into_place(scratch / path.name, path)


def move_into_place(new: Path, path: Path) -> None:
    """Replaces `path` with `new`, which must lie in a scratch folder on the same disk."""
    # An old folder is moved away in one step. Deleted in place, it could be left half there.
    if path.is_dir() or (new.is_dir() and path.exists()):
        path.rename(new.with_name(f"replaced-{secrets.token_hex(8)}"))
    new.replace(path)


def write_text(path: Path, text: str) -> bool:
    """Writes `text` unless the file already holds it. Returns whether it wrote."""
    data = text.encode()
    if path.exists() and path.read_bytes() == data:
        return False
    with atomic_write(path) as partial:
        partial.write_bytes(data)
    return True


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")
