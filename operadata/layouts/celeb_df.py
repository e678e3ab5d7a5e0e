"""The layout of Celeb-DF v1, v2 and ++."""

import re
from dataclasses import replace
from pathlib import Path

from operadata.clips import FAKE, REAL, Clip, Listing
from operadata.common.errors import InputError
from operadata.layouts.availability import is_present
from operadata.layouts.files import numbered_lines, parent, read_text, stem
from operadata.layouts.listing import note
from operadata.layouts.published import VIDEOS, Videos, misnamed, note_shortfall
from operadata.layouts.registry import Options, register

CELEBRITIES, YOUTUBE, FAKES = "Celeb-real", "YouTube-real", "Celeb-synthesis"
V1 = {CELEBRITIES: 158, YOUTUBE: 250, FAKES: 795}
V2 = {CELEBRITIES: 590, YOUTUBE: 300, FAKES: 5639}
V1_TEST_CLIPS = 100
TEST_LIST = "List_of_testing_videos.txt"
NAME = re.compile(r"(id\d+)_(?:(id\d+)_)?(\d{4})(?:_.*)?")


def has_celeb_df(root: Path, storage: Videos = VIDEOS) -> bool:
    return any(storage.find(root, folder, deep=True) for folder in V2)


@register(
    "celeb-df",
    "Celeb-DF",
    expects=f"{CELEBRITIES}, {YOUTUBE}, {FAKES} and {TEST_LIST}",
    recognise=has_celeb_df,
    terms="Access is by request form, under the Celeb-DF terms.",
)
def read_celeb_df(root: Path, options: Options, storage: Videos = VIDEOS) -> Listing:
    listing = Listing()
    videos = {folder: storage.find(root, folder, deep=True) for folder in V2}
    listing.clips = [_clip(path, folder, storage) for folder, paths in videos.items() for path in paths]
    tests = _test_list(root / TEST_LIST, storage) if is_present(root / TEST_LIST) else set()
    if tests:
        listing.clips = [replace(clip, split="test" if clip.path in tests else "train") for clip in listing.clips]
        note(listing, "Test clips that are absent", tests - {clip.path for clip in listing.clips})
    else:
        listing.notes.append(f"{TEST_LIST} is absent or empty, so there is no official split.")
    published = V1 if len(tests) == V1_TEST_CLIPS else V2
    note_shortfall(listing, {folder: (len(videos[folder]), whole) for folder, whole in published.items()})
    return listing


def _clip(path: str, folder: str, storage: Videos) -> Clip:
    if folder == YOUTUBE:
        return Clip(path, path, REAL)
    if not (name := NAME.fullmatch(stem(path))):
        return misnamed(path, FAKE if folder == FAKES else REAL)
    owner, donor, number = name.groups("")
    if folder == CELEBRITIES:
        return Clip(path, path, REAL, owner)
    # Celeb-DF++ nests its fakes as <family>/<method>/<clip>.
    method = path.split("/")[2] if path.count("/") > 2 else FAKES
    source = storage.path(CELEBRITIES, f"{owner}_{number}")
    return Clip(path, path, FAKE, owner, method, "" if donor == owner else donor, source)


def _test_list(file: Path, storage: Videos) -> set[str]:
    tests = set()
    for number, line in numbered_lines(read_text(file)):
        if not (entry := re.fullmatch(r"([01])\s+(\S.*)", line.replace("\\", "/"))):
            raise InputError(f"{file}, line {number}: {line!r} is not a label and a path.")
        if (entry[1] == "0") != entry[2].startswith(FAKES):
            raise InputError(f"{file}, line {number}: {line!r} contradicts its folder. In this list 1 means real.")
        tests.add(storage.path(parent(entry[2]), stem(entry[2])))
    return tests
