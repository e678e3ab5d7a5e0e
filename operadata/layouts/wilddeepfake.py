"""The layout of WildDeepfake: sequences of face crops, in numbered archives or unpacked."""

from collections.abc import Iterable
from pathlib import Path

from operadata.clips import FAKE, REAL, STILL_SUFFIXES, Clip, Listing
from operadata.layouts.archives import is_archive, members
from operadata.layouts.files import files_in, join, parent, subfolders, walk
from operadata.layouts.listing import note
from operadata.layouts.published import note_shortfall
from operadata.layouts.registry import Options, register

PARTS = ("real_train", "real_test", "fake_train", "fake_test")
SEQUENCES = {"real": 3805, "fake": 3509}
FRAME_SUFFIXES = tuple(STILL_SUFFIXES)


def _parts(root: Path) -> dict[str, str]:
    """Returns the folder of each part. The official description writes their names with spaces."""
    return {part: name for name in subfolders(root) if (part := name.lower().replace(" ", "_")) in PARTS}


@register(
    "wilddeepfake",
    "WildDeepfake",
    expects=f"{', '.join(PARTS)}, each with <n>.tar.gz archives or their contents",
    recognise=lambda root: bool(_parts(root)),
    terms="For research only, by agreement form; the videos come from the internet, so review any crop you show.",
)
def read_wilddeepfake(root: Path, options: Options) -> Listing:
    listing = Listing()
    parts = _parts(root)
    unread = []
    for part, folder in parts.items():
        unpacked = {join(folder, sequence): sequence for sequence in _sequences(walk(root / folder))}
        listing.clips += [_clip(part, path, "", sequence) for path, sequence in unpacked.items()]
        numbers = {sequence.partition("/")[0] for sequence in unpacked.values()}
        for name in filter(is_archive, files_in(root / folder)):
            archive, number = join(folder, name), name.partition(".")[0]
            if number in numbers:
                unread.append(archive)
                continue
            numbers.add(number)
            for member in _sequences(members(root, archive, _label(part), listing)):
                sequence = member if member.startswith(f"{number}/") else join(number, member)
                listing.clips.append(_clip(part, archive, member, sequence))
    note(listing, "Archives skipped because they are unpacked already, or duplicated", unread)
    note(listing, "Folders that are absent", [part for part in PARTS if part not in parts])
    found = [clip.clip_id[:4] for clip in listing.clips if not clip.problem]
    note_shortfall(listing, {f"the {side} class": (found.count(side), whole) for side, whole in SEQUENCES.items()})
    return listing


def _sequences(names: Iterable[str]) -> set[str]:
    return {parent(name) for name in names if name.lower().endswith(FRAME_SUFFIXES)} - {""}


def _label(part: str) -> int:
    return FAKE if part.startswith("fake") else REAL


def _clip(part: str, path: str, member: str, sequence: str) -> Clip:
    """Returns a clip whose id is the same packed or unpacked. Archive numbers repeat, so `origin` includes the part."""
    folders = sequence.split("/")
    contradicted = ("real" if _label(part) == FAKE else "fake") in folders
    return Clip(
        f"{part}/{sequence}",
        path,
        _label(part),
        origin=f"{part}/{folders[0]}",
        split=part.partition("_")[2],
        member=member,
        cropped=True,
        problem="its folders say both real and fake" if contradicted else "",
    )
