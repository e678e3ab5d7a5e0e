"""Hashing, and writing so that an interrupted write leaves nothing that looks complete."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from operadata.clips import is_system_file


def digest(*values: Any) -> str:
    """A SHA-256 of plain values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def sha256(path: Path) -> str:
    """The hash of a file's bytes, or of a folder's file names and bytes."""
    if path.is_dir():
        return digest([(file.name, sha256(file)) for file in files_in(path)])
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def files_in(folder: Path) -> list[Path]:
    return sorted(file for file in folder.iterdir() if file.is_file() and not is_system_file(file.name))


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yields a hidden path to fill with a file or a folder, which replaces `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield partial
        if path.is_dir():
            remove(path)
        partial.replace(path)
    finally:
        remove(partial)


def write_text(path: Path, text: str) -> bool:
    """Writes `text` unless the file already holds it, and says whether it wrote."""
    data = text.encode()
    if path.exists() and path.read_bytes() == data:
        return False
    with atomic_write(path) as partial:
        partial.write_bytes(data)
    return True


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n")
