"""The layout of the Deepfake Detection Challenge: training parts, Kaggle's sample, validation and test sets."""

import re
from dataclasses import replace
from pathlib import Path

from operadata.clips import FAKE, REAL, Clip, Listing
from operadata.common.errors import InputError
from operadata.layouts import cells
from operadata.layouts.availability import is_present
from operadata.layouts.files import exists, join, read_json, stem
from operadata.layouts.listing import SPLIT_NAMES, note
from operadata.layouts.published import VIDEOS, Videos, note_shortfall, two_levels
from operadata.layouts.registry import Options, register
from operadata.layouts.table import read_header, read_rows

PARTS = 50
METADATA, LABELS = "metadata.json", "labels.csv"
Entry = tuple[int, str, str]
"""A clip's label, original and split."""


def has_dfdc(root: Path, storage: Videos = VIDEOS) -> bool:
    labelled = (
        folder for folder in two_levels(root) if exists(root / folder / METADATA) or exists(root / folder / LABELS)
    )
    return any(re.fullmatch("[a-z]{10}", stem(path)) for folder in labelled for path in storage.find(root, folder))


@register(
    "dfdc",
    "DFDC",
    expects=f"folders such as dfdc_train_part_0, each with videos and a {METADATA} or {LABELS}",
    recognise=has_dfdc,
    terms="Access is under Meta's and Kaggle's terms for the Deepfake Detection Challenge.",
    rank=2,
)
def read_dfdc(root: Path, options: Options, storage: Videos = VIDEOS) -> Listing:
    listing = Listing()
    clips: dict[str, Clip] = {}
    listed: set[str] = set()
    unlabelled, repeated = [], []
    # Kaggle's sample repeats clips of the training parts, so it is read last and its copies are skipped.
    videos = {
        folder: storage.find(root, folder) for folder in sorted(two_levels(root), key=lambda name: "sample" in name)
    }
    for folder, paths in videos.items():
        entries = _entries(root / folder)
        listed.update(entries)
        for path in paths:
            if (name := stem(path)) not in entries:
                unlabelled.append(path)
            elif name in clips:
                repeated.append(path)
            else:
                label, original, split = entries[name]
                source = storage.path(folder, original) if original else ""
                clips[name] = Clip(path, path, label, source=source, origin=original or name, split=split)
    for clip in clips.values():
        elsewhere = clip.source and clip.origin in clips and clips[clip.origin].path != clip.source
        listing.clips.append(replace(clip, source=clips[clip.origin].path) if elsewhere else clip)
    note(listing, "Videos skipped because no list gives their label", unlabelled)
    note(listing, "Videos skipped because another folder has them too", repeated)
    note(listing, "Listed videos that are absent", listed - clips.keys())
    parts = {
        found[0] for folder in videos if videos[folder] and (found := re.search(r"part_\d+", join(root.name, folder)))
    }
    note_shortfall(listing, {"the set of training parts": (len(parts), PARTS)})
    listing.notes.append("DFDC names no actors. A fake stays with its original, but one actor has many originals.")
    return listing


def _entries(folder: Path) -> dict[str, Entry]:
    if is_present(folder / LABELS):
        return _from_labels(folder / LABELS)
    if not is_present(file := folder / METADATA):
        return {}
    try:
        return {
            stem(name): (
                {"REAL": REAL, "FAKE": FAKE}[entry["label"]],
                stem(entry.get("original") or "") if entry["label"] == "FAKE" else "",
                SPLIT_NAMES.get(entry.get("split"), ""),
            )
            for name, entry in read_json(file).items()
        }
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{file} should give each file name a label, REAL or FAKE.") from error


def _from_labels(file: Path) -> dict[str, Entry]:
    words = re.findall("[a-z]+", file.absolute().parent.name.lower())
    split = next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), "")
    entries = {}
    for line, row in read_rows(file, read_header(file, ("filename", "label"))):
        try:
            entries[stem(row.get("filename", ""))] = cells.label(row.get("label", "")), "", split
        except ValueError as error:
            raise InputError(f"{file}, line {line}: {row.get('label', '')!r} {error}.") from None
    return entries
