"""The layout of FFHQ, which holds only real stills."""

import mmap
import re
from pathlib import Path

from operadata.clips import REAL, Clip, Listing, is_still
from operadata.common.errors import InputError
from operadata.layouts.availability import is_present
from operadata.layouts.files import exists, join, readable, stem, subfolders, walk
from operadata.layouts.listing import note
from operadata.layouts.published import choose, misnamed, note_shortfall
from operadata.layouts.registry import Options, register

FOLDERS = {"1024": "images1024x1024", "128": "thumbnails128x128", "wild": "in-the-wild-images"}
METADATA = "ffhq-dataset-v2.json"
STILLS, TRAINING = 70_000, 60_000


def _folders(root: Path) -> dict[str, str]:
    """Returns the image folder for each size. It is an empty string if `root` is that folder."""
    names = subfolders(root)
    return {
        size: name if name in names else "" for size, name in FOLDERS.items() if name in (*names, root.resolve().name)
    }


@register(
    "ffhq",
    "FFHQ",
    expects=f"{' or '.join(FOLDERS.values())}, and {METADATA}",
    recognise=lambda root: bool(_folders(root)) or exists(root / METADATA),
    terms="The collection is CC BY-NC-SA 4.0, each photo keeps its own licence, and face recognition is ruled out.",
    match_faces=False,
    options={"size": tuple(FOLDERS)},
)
def read_ffhq(root: Path, options: Options) -> Listing:
    listing = Listing()
    if not (present := _folders(root)):
        return listing
    size = choose(root, "size", options.get("size"), present, "1024")
    photos = _photos(root / METADATA, listing)
    for name in filter(is_still, walk(root / present[size])):
        path, index = join(present[size], name), stem(name)
        if re.fullmatch(r"\d{5}", index):
            split = "train" if int(index) < TRAINING else "val"
            listing.clips.append(Clip(path, path, REAL, origin=photos.get(index, ""), split=split))
        else:
            listing.clips.append(misnamed(path, REAL))
    note_shortfall(listing, {FOLDERS[size]: (len(listing.clips), STILLS)})
    note(listing, f"Read at size {size}. Other sizes present", present.keys() - {size})
    listing.notes.append("FFHQ has no fakes. Against fakes from another dataset, a detector can learn the source.")
    return listing


def _photos(file: Path, listing: Listing) -> dict[str, str]:
    """Maps each still to its source photo's URL. A regex is used because parsing the JSON takes gigabytes."""
    if not is_present(file) or not file.stat().st_size:
        listing.notes.append(f"{METADATA} is absent, so faces from one photo cannot be kept together.")
        return {}
    with readable(file), file.open("rb") as handle, mmap.mmap(handle.fileno(), 0, access=mmap.ACCESS_READ) as data:
        urls = [url.decode() for url in re.findall(rb'"photo_url":\s*"([^"]*)"', data)]
        indices = [index.decode() for index in re.findall(rb'"images1024x1024/\d{5}/(\d{5})\.png"', data)]
        if not urls or len(urls) != len(indices) or not data[-16:].rstrip().endswith(b"}"):
            raise InputError(f"{file} does not give a photo_url for each image. Download it again.")
    return dict(zip(indices, urls, strict=True))
