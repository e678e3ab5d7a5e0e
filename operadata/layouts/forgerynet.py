"""The layout of ForgeryNet, unpacked or in archives. Labels come from its lists, not from folder numbers."""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from operadata.clips import FAKE, REAL, Clip, Listing, is_footage, is_still
from operadata.common.errors import InputError
from operadata.layouts.archives import is_archive, members, texts
from operadata.layouts.files import files_in, join, numbered_lines, parent, read_text, subfolders, walk
from operadata.layouts.listing import note
from operadata.layouts.published import choose
from operadata.layouts.registry import Options, register

METHODS = (
    *("", "FaceShifter", "FS-GAN", "DeepFakes", "BlendFace", "MMReplacement", "DeepFakes-StarGAN-Stack"),
    *("Talking Head Video", "ATVG-Net", "StarGAN-BlendFace-Stack", "First Order Motion", "StyleGAN2", "MaskGAN"),
    *("StarGAN2", "SC-FEGAN", "DiscoFaceGAN"),
)
MEDIA = ("video", "image")
PARTLY_FAKE = "only partly fake"
PART = re.compile(r"(train|val|test)(?:ing|idation)?(?:_with_real|(_list))?(?:\.t.*)?", re.IGNORECASE)
LIST = re.compile(r"(?:[a-z]+_)?(video|image)s?_list\w*\.txt")
# Lists and copies differ in the folders above the numbered ones.
PREFIX = re.compile(r"(?:.*/)?(?:\w*_release|images?|videos?)/")


def _parts(root: Path) -> Iterator[tuple[str, str, bool]]:
    """Yields the split, the name and whether it holds only lists, for each folder and then each archive."""
    for name in [*subfolders(root), *filter(is_archive, files_in(root))]:
        if part := PART.fullmatch(name):
            yield part[1].lower(), name, bool(part[2])


def _list_files(folder: Path) -> list[Path]:
    inner = (folder / name for name in subfolders(folder) if PART.fullmatch(name))
    return [place / name for place in (folder, *inner) for name in files_in(place) if LIST.fullmatch(name)]


def _recognise(root: Path) -> bool:
    return any(_list_files(root / name) or (only_lists and is_archive(name)) for _, name, only_lists in _parts(root))


@register(
    "forgerynet",
    "ForgeryNet",
    expects="Training, Validation or Test with video_list.txt or image_list.txt, or the .tar files and train_list.tar",
    recognise=_recognise,
    terms="For non-commercial research and education only.",
    options={"media": MEDIA, "one_in": ("1", "10")},
)
def read_forgerynet(root: Path, options: Options) -> Listing:
    listing = Listing()
    lists = _lists(root)
    if not (present := {media for media, _ in lists}):
        return listing
    media = choose(root, "media", options.get("media"), present, "video")
    one_in = int(options.get("one_in", "1"))
    for split in ("train", "val", "test"):
        footage = _footage(root, split, media, listing)
        entries = dict(_entries(*lists[media, split], media)) if (media, split) in lists else {}
        # A hash of the name decides, so that the choice is the same in a partial download.
        for key in (key for key in entries.keys() & footage.keys() if zlib.crc32(key.encode()) % one_in == 0):
            (label, method, problem), (path, member) = entries[key], footage[key]
            # The top folder holds a whole class, so only a deeper folder identifies a recording.
            origin = join(split, parent(key)) if key.count("/") > 1 else ""
            listing.clips.append(
                Clip(join(split, media, key), path, label, "", method, "", "", origin, split, member, problem=problem)
            )
        note(listing, f"Listed {split} {media}s that are absent", entries.keys() - footage.keys())
        note(listing, f"Unlisted {split} {media}s, skipped because they have no label", footage.keys() - entries.keys())
    partly = [clip.clip_id for clip in listing.clips if clip.problem == PARTLY_FAKE]
    note(listing, "Videos left out because some of their frames are real and some fake", partly)
    note(listing, f"Read with media={media}. Other media listed", present - {media})
    if one_in > 1:
        listing.notes.append(f"One {media} in {one_in} is kept, chosen by its name.")
    return listing


def _lists(root: Path) -> dict[tuple[str, str], tuple[str, str]]:
    """Returns each list's location and text, keyed by media and split."""
    lists: dict[tuple[str, str], tuple[str, str]] = {}
    for split, name, only_lists in _parts(root):
        found = {str(file): read_text(file) for file in _list_files(root / name)}
        if only_lists and is_archive(name):
            packed = texts(root / name, lambda member: bool(LIST.fullmatch(member)))
            found = {f"{root / name}/{member}": text for member, text in packed.items()}
        for where in sorted(found):
            media = "video" if "video" in where.rpartition("/")[2] else "image"
            lists.setdefault((media, split), (where, found[where]))
    return lists


def _key(path: str) -> str:
    return path[prefix.end() :] if (prefix := PREFIX.match(path)) else path.removeprefix("./")


def _footage(root: Path, split: str, media: str, listing: Listing) -> dict[str, tuple[str, str]]:
    """Returns the path and member of each clip on disk. An archive is opened only if nothing is unpacked."""
    skipped = re.compile(rf"(?:^|/)(?:spatial_localize|{'image' if media == 'video' else 'video'}s?)(?:/|$)")
    footage: dict[str, tuple[str, str]] = {}
    for name in (name for part, name, only_lists in _parts(root) if part == split and not only_lists):
        if not is_archive(name):
            folders = [join(name, folder) for folder in subfolders(root / name) if not skipped.search(folder)]
            places = [(join(folder, file), "") for folder in folders for file in walk(root / folder)]
        elif footage:
            listing.notes.append(f"{name} is skipped because it is unpacked already.")
            continue
        else:
            places = [(name, member) for member in members(root, name, REAL, listing)]
        for path, member in places:
            file = member or path
            if not skipped.search(file) and is_footage(file) and is_still(file) == (media == "image"):
                footage.setdefault(_key(file), (path, member))
    return footage


def _entries(where: str, text: str, media: str) -> Iterator[tuple[str, tuple[int, str, str]]]:
    """Yields each listed clip's key with its label, method and problem."""
    for number, line in numbered_lines(text):
        fields = line.split() if media == "video" else ["0", *line.split()]
        numbers = [int(field) for field in (fields[0], *fields[2:]) if field.isdecimal()]
        well_formed = len(numbers) == len(fields) - 1 >= 4 and len(numbers) == 4 + 3 * numbers[0]
        if not well_formed or numbers[-1] >= len(METHODS) or numbers[-3] != (FAKE if numbers[-1] else REAL):
            raise InputError(f"{where}, line {number}: {line!r} is not a ForgeryNet {media} with its three labels.")
        label = numbers[-3]
        problem = "" if _uniform(numbers[1:-3], label) else PARTLY_FAKE
        yield _key(fields[1]), (label, METHODS[numbers[-1]], problem)


def _uniform(segments: list[int], label: int) -> bool:
    """Returns whether every frame has the video's label. `segments` holds a start, length and label for each."""
    reached = 0
    for start, length, mark in sorted(zip(segments[::3], segments[1::3], segments[2::3], strict=True)):
        if length and (bool(mark) != bool(label) or (label == FAKE and start > reached + 1)):
            return False
        reached = start + length
    return True
