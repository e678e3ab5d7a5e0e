"""Lists files and folders that are given directly, outside any dataset."""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from operadata.clips import REAL, Clip, Listing, is_footage
from operadata.common.errors import InputError
from operadata.layouts.files import dataset_root, join, require, walk
from operadata.layouts.listing import examples, finish, note
from operadata.layouts.name_hints import sign_in_names
from operadata.layouts.table_hints import sign_in_tables
from operadata.media.formats import kind_of


def loose_clips(paths: Sequence[Path], ignored: Collection[Path] = ()) -> tuple[Path, Listing]:
    """Returns the paths' common root, and their footage as real clips with no identity."""
    if not paths:
        raise InputError("No files or folders were given.")
    for path in paths:
        require(path)
    root = Path(os.path.commonpath([dataset_root(path) for path in paths]))
    names: set[str] = set()
    for path in paths:
        prefix = join(*dataset_root(path).relative_to(root).parts)
        names.update(join(prefix, name) for name in (walk(path, check_links=True) if path.is_dir() else [path.name]))
    names -= {os.path.relpath(file, root) for file in ignored}
    listing = Listing()
    footage, others = partition_footage(root, names, listing)
    if not footage:
        raise InputError(f"{examples(map(str, paths))}: no videos or images found, such as .mp4 or .png files.")
    require_no_fakes(root, footage, others, "List the footage in a manifest with the columns path and label.")
    listing.clips = [Clip(name, name, REAL) for name in footage]
    return root, finish(listing)


def partition_footage(root: Path, names: Iterable[str], listing: Listing) -> tuple[list[str], list[str]]:
    """Returns the videos and stills, and the other files. The other files are also named in a note."""
    footage: list[str] = []
    others: list[str] = []
    for name in names:
        # A file with a usual suffix is not opened: if it is something else, extraction rejects it with the reason.
        (footage if is_footage(name) or kind_of(root / name) else others).append(name)
    note(listing, "Files skipped because they are not videos or images", others)
    return footage, others


def require_no_fakes(root: Path, footage: Collection[str], other_files: Iterable[str], advice: str) -> None:
    """Raises `InputError` if footage that is about to be labelled real shows any sign of holding fakes."""
    if footage and (sign := sign_in_names(root, footage) or sign_in_tables(root, footage, (), other_files)):
        raise InputError(f"{root} cannot be read as all real: {sign} {advice}")
