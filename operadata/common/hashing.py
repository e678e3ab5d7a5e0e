"""Hashing many files without reading the unchanged ones again."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from operadata.common.files import files_in, sha256, write_text
from operadata.common.progress import progress


def cached_hashes(paths: Sequence[str], root: Path, memo: Path) -> dict[str, str]:
    """Returns each path's SHA-256, or "" if it cannot be read. The file `memo` caches them by size and times."""
    known = _read_memo(memo)
    stamps = {path: _stamp(root / path) for path in paths}
    changed = [path for path in paths if path not in known or known[path][0] != stamps[path]]
    pool = ThreadPoolExecutor(4)
    try:
        hashes = pool.map(lambda path: _hash(root / path), changed)
        for path, value in zip(progress(changed, "hashing", "file"), hashes, strict=True):
            known[path] = [stamps[path], value]
    finally:
        pool.shutdown(cancel_futures=True)
        if changed:
            write_text(memo, json.dumps({path: known[path] for path in paths if path in known and known[path][1]}))
    return {path: known[path][1] for path in paths}


def _read_memo(memo: Path) -> dict[str, Any]:
    try:
        return json.loads(memo.read_bytes())
    except (FileNotFoundError, ValueError):  # A damaged memo only costs hashing the files again.
        return {}


def file_stamp(path: Path) -> list[int]:
    """Returns the size and times of a file, or of a folder's files. Any write to them changes it."""
    # The change time catches a replacement that keeps the size and the modification time, as `cp -p` does.
    stats = [path.stat(), *(file.stat() for file in (files_in(path) if path.is_dir() else ()))]
    return [sum(s.st_size for s in stats), sum(s.st_mtime_ns for s in stats), max(s.st_ctime_ns for s in stats)]


def _stamp(path: Path) -> list[int]:
    try:
        return file_stamp(path)
    except OSError:
        return []


def _hash(path: Path) -> str:
    try:
        return sha256(path)
    except OSError:
        return ""
