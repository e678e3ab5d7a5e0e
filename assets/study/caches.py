"""Measuring and pruning a workspace's caches."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from assets.study.workspace import Workspace
from operadata.common.cache import Cache
from operadata.common.scratch import oldest_start, scratch_folder

CACHES = {
    "forge": "transcodes and fakes",
    "extract": "each clip's crops, sound and motion",
    "crops": "decoded crops",
    "train": "models, and checkpoints of interrupted training",
    "score": "scores",
}
QUICK_TO_REBUILD = ("crops",)
DEFAULT_DAYS = 30


@contextmanager
def using_caches(workspace: Workspace) -> Iterator[None]:
    """Protects every entry that is used inside this block from pruning, until the block ends."""
    with scratch_folder(workspace.cache("")):
        yield


def prune_caches(workspace: Workspace, days: float | None) -> None:
    """Removes the entries unused for `days`. By default that is 30, and 0 for the caches that are quick to rebuild."""
    with using_caches(workspace):  # This also protects what a stage that starts from now on uses.
        in_use_since = oldest_start(workspace.cache(""))
        for kind in CACHES:
            default = 0 if kind in QUICK_TO_REBUILD else DEFAULT_DAYS
            old_before = time.time() - (default if days is None else days) * 24 * 3600
            Cache(workspace.cache(kind)).prune(min(old_before, in_use_since))


def size_of(folder: Path) -> int:
    """Returns the bytes of all the files under the folder."""
    total = 0
    for parent, _, names in folder.walk():
        for name in names:
            with suppress(FileNotFoundError):  # A running stage has moved it.
                total += (parent / name).lstat().st_size
    return total
