"""The layout of the DFDC Preview set, which DeepfakeBench calls DFDCP."""

import re
from pathlib import Path
from typing import Any

from operadata.clips import FAKE, REAL, Clip, Listing
from operadata.common.errors import InputError
from operadata.layouts.availability import is_present
from operadata.layouts.files import exists, read_json, stem, subfolders
from operadata.layouts.listing import SPLIT_NAMES, note
from operadata.layouts.published import VIDEOS, Videos
from operadata.layouts.registry import Options, register

ORIGINALS, METADATA = "original_videos", "dataset.json"
NAME = re.compile(r"(?:(?P<donor>\d+)_)?(?P<original>(?P<actor>\d+)_[A-Z]+(?:_\d+)?)")


def _methods(root: Path) -> list[str]:
    return [name for name in subfolders(root) if re.fullmatch("method_[A-Z]", name)]


def has_dfdc_preview(root: Path, storage: Videos = VIDEOS) -> bool:
    if not (exists(root / ORIGINALS) or exists(root / METADATA)):
        return False
    return any(storage.find(root, method, deep=True) for method in _methods(root))


@register(
    "dfdc-preview",
    "DFDC Preview",
    expects=f"{ORIGINALS}, method_A, method_B and {METADATA}",
    recognise=has_dfdc_preview,
    terms="Access is under Meta's terms for the Deepfake Detection Challenge.",
)
def read_dfdc_preview(root: Path, options: Options, storage: Videos = VIDEOS) -> Listing:
    listing = Listing()
    entries = _read_metadata(root / METADATA, listing)
    videos = {folder: storage.find(root, folder, deep=True) for folder in (ORIGINALS, *_methods(root))}
    originals = {stem(path): path for path in videos[ORIGINALS]}
    for folder, paths in videos.items():
        for path in paths:
            entry = entries.pop(f"{folder}/{stem(path)}", {})
            name = match.groupdict("") if (match := NAME.fullmatch(stem(path))) else {}
            actor = str(entry.get("target_id") or name.get("actor", ""))
            split = SPLIT_NAMES.get(entry.get("set", ""), "")
            if folder == ORIGINALS:
                listing.clips.append(Clip(path, path, REAL, actor, split=split))
                continue
            donor = str(entry.get("swapped_id") or name.get("donor", ""))
            source = originals.get(name.get("original", ""), "")
            listing.clips.append(Clip(path, path, FAKE, actor, folder, donor, source, split=split))
    note(listing, "Listed videos that are absent", entries)
    return listing


def _read_metadata(file: Path, listing: Listing) -> dict[str, dict[str, Any]]:
    """Returns the entries by `<top folder>/<stem>`, which is the same for a video and for its folder of crops."""
    if not is_present(file):
        listing.notes.append(f"{METADATA} is absent, so there is no official split.")
        return {}
    entries = read_json(file)
    if not isinstance(entries, dict) or not all(isinstance(entry, dict) for entry in entries.values()):
        raise InputError(f"{file} should give each video's path a label and a set. Download it again.")
    for path, entry in entries.items():
        expected = "real" if path.startswith(ORIGINALS) else "fake"
        if str(entry.get("label", expected)).lower() != expected:
            raise InputError(f"{file}: {path} is labelled {entry['label']!r}, which contradicts its folder.")
    return {f"{path.partition('/')[0]}/{stem(path)}": entry for path, entry in entries.items()}
