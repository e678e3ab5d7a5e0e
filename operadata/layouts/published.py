"""Helpers for the layouts of public datasets, whose downloads may be partial."""

from collections.abc import Collection, Mapping
from pathlib import Path

from operadata.clips import Clip, Listing, is_footage, is_still
from operadata.common.errors import InputError
from operadata.layouts.files import files_in, join, subfolders, walk


class Videos:
    """Finds clips stored as video files. `deepfakebench.Crops` overrides it for clips stored as folders of crops."""

    def find(self, root: Path, folder: str, deep: bool = False) -> list[str]:
        names = walk(root / folder) if deep else files_in(root / folder)
        return [join(folder, name) for name in names if is_footage(name) and not is_still(name)]

    def path(self, folder: str, name: str) -> str:
        """Returns the path that a clip of this name would have."""
        return join(folder, f"{name}.mp4")


VIDEOS = Videos()


def choose(root: Path, option: str, asked: str | None, present: Collection[str], default: str) -> str:
    """Returns an option's value: the one asked for, else the only one present, else the default."""
    value = asked or (min(present) if len(present) == 1 else default)
    if present and value not in present:
        raise InputError(
            f"{root} holds nothing with {option}={value}. It has {', '.join(sorted(present))}; "
            f"choose one with --option {option}={min(present)}."
        )
    return value


def note_shortfall(listing: Listing, counts: Mapping[str, tuple[int, int]]) -> None:
    """Adds a note on each incomplete part. `counts` maps a part to its numbers of clips found and published."""
    if short := [f"{part} has {found:,} of {whole:,}" for part, (found, whole) in counts.items() if found < whole]:
        listing.notes.append(f"The download is partial: {'; '.join(short)}.")


def misnamed(path: str, label: int) -> Clip:
    return Clip(path, path, label, problem="not named as the dataset's clips are")


def two_levels(root: Path) -> list[str]:
    """Returns the relative paths of the root and of all folders up to two levels below it."""
    return ["", *(join(top, sub) for top in subfolders(root) for sub in ["", *subfolders(root / top)])]
