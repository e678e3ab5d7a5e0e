"""The layout of FakeAVCeleb."""

import csv
import re
from pathlib import Path

from operadata.clips import FAKE, REAL, Clip, Listing
from operadata.common.errors import InputError
from operadata.layouts.availability import is_present
from operadata.layouts.files import join, numbered_lines, read_text, stem
from operadata.layouts.listing import note
from operadata.layouts.published import VIDEOS, misnamed
from operadata.layouts.registry import Options, register

A, B, C, D = TYPES = ("RealVideo-RealAudio", "RealVideo-FakeAudio", "FakeVideo-RealAudio", "FakeVideo-FakeAudio")
METADATA = "meta_data.csv"
VOICE_ONLY = "only the voice is fake"
PERSON = re.compile(r"id\d{5}")


@register(
    "fakeavceleb",
    "FakeAVCeleb",
    expects=f"{METADATA} and folders such as {A}/<race>/<gender>/<id>",
    recognise=lambda root: any((root / name).is_dir() for name in TYPES),
    terms="Access is by request form, under the FakeAVCeleb terms.",
    options={"category_b": ("skip", "fake", "real")},
)
def read_fakeavceleb(root: Path, options: Options) -> Listing:
    listing = Listing()
    category_b = options.get("category_b", "skip")
    labels = {A: REAL, B: REAL if category_b == "real" else FAKE, C: FAKE, D: FAKE}
    rows = _metadata(root / METADATA, listing)
    paths = {path for name in TYPES for path in VIDEOS.find(root, name, deep=True)}
    # Each person has one real clip, whose name the fakes' names do not always repeat.
    originals = {path.split("/")[-2]: path for path in sorted({*rows, *paths}) if path.startswith(A)}
    for path in paths:
        kind, owner = path.split("/")[0], path.split("/")[-2]
        if kind == B and category_b == "skip":
            listing.clips.append(Clip(path, path, FAKE, owner, problem=VOICE_ONLY))
        elif not PERSON.fullmatch(owner):
            listing.clips.append(misnamed(path, labels[kind]))
        elif labels[kind] == REAL:
            listing.clips.append(Clip(path, path, REAL, owner))
        else:
            method, targets = rows.get(path, ("", ""))
            # If there are two donors, the first gave the face and the second only the voice.
            donor = next((person for person in PERSON.findall(f"{stem(path)} {targets}") if person != owner), "")
            listing.clips.append(Clip(path, path, FAKE, owner, method, donor, originals.get(owner, "")))
    note(listing, "Listed videos that are absent", rows.keys() - paths)
    if rows:
        note(listing, f"Videos that {METADATA} does not list, and so have no method", paths - rows.keys())
    if count := sum(path.startswith(B) for path in paths):
        outcome = (
            "left out; --option category_b=fake includes them" if category_b == "skip" else f"read as {category_b}"
        )
        listing.notes.append(f"Clips with a real picture and a cloned voice: {count:,}, {outcome}.")
    return listing


def _metadata(file: Path, listing: Listing) -> dict[str, tuple[str, str]]:
    """Returns each path's method and targets. Columns are read by position, since headings differ between copies."""
    if not is_present(file):
        listing.notes.append(f"{METADATA} is absent, so the fakes have no method.")
        return {}
    rows: dict[str, tuple[str, str]] = {}
    repeated = []
    for number, line in list(numbered_lines(read_text(file)))[1:]:
        cells = next(csv.reader([line]))
        if len(cells) < 9 or cells[5] not in TYPES:
            raise InputError(f"{file}, line {number}: {line!r} lacks the published columns. Use the original file.")
        owner, first, second, method, _, kind, race, gender, name = cells[:9]
        if (path := join(kind, race, gender, owner, name)) in rows:
            repeated.append(path)
        rows.setdefault(path, (method, f"{first} {second}"))
    note(listing, f"Videos that {METADATA} lists twice, read by their first row", repeated)
    return rows
