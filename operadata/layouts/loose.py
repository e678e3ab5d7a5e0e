"""Files and folders that belong to no dataset."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from operadata.clips import REAL, Clip, Listing, is_footage
from operadata.common.errors import InputError
from operadata.layouts.files import MISSING, dataset_root, exists, join, require, walk
from operadata.layouts.listing import examples, finish, note


def loose_clips(paths: Sequence[Path]) -> tuple[Path, Listing]:
    """The paths' common root, and their footage as real clips with no identity."""
    if not paths:
        raise InputError("No files or folders were given.")
    for path in paths:
        require(path)
    root = Path(os.path.commonpath([dataset_root(path) for path in paths]))
    names: set[str] = set()
    for path in paths:
        prefix = join(*dataset_root(path).relative_to(root).parts)
        names.update(join(prefix, name) for name in (walk(path) if path.is_dir() else [path.name]))
    listing = Listing()
    listing.clips = [Clip(name, name, REAL, problem=absence(root, name)) for name in footage_among(names, listing)]
    if not listing.clips:
        raise InputError(f"{examples(map(str, paths))}: no videos or images found, such as .mp4 or .png files.")
    return root, finish(listing)


def footage_among(names: Iterable[str], listing: Listing) -> list[str]:
    """The videos and stills. The rest go into a note."""
    footage: list[str] = []
    others: list[str] = []
    for name in names:
        (footage if is_footage(name) else others).append(name)
    note(listing, "Files passed over because they are not videos or images", others)
    return footage


def absence(root: Path, name: str) -> str:
    """The problem of a file that is not there, as behind a dangling link."""
    return "" if exists(f"{root}/{name}") else MISSING
