"""The layout of DeeperForensics-1.0. Its real clips are the FaceForensics++ originals."""

import re
from pathlib import Path

from operadata.clips import FAKE, REAL, SPLITS, Clip, Listing
from operadata.layouts.availability import is_present
from operadata.layouts.faceforensics import YOUTUBE, youtube_ids
from operadata.layouts.files import read_text, stem
from operadata.layouts.listing import note
from operadata.layouts.published import VIDEOS, Videos, choose, misnamed, note_shortfall
from operadata.layouts.registry import Options, register

VARIANTS = (
    "end_to_end",
    "reenact_postprocess",
    *(f"end_to_end_level_{level}" for level in range(1, 6)),
    "end_to_end_random_level",
    *(f"end_to_end_mix_{count}_distortions" for count in range(2, 5)),
)
FAKES, ORIGINALS = "manipulated_videos", f"{YOUTUBE}/c23/videos"


def variants_in(root: Path, storage: Videos = VIDEOS) -> list[str]:
    return [variant for variant in VARIANTS if storage.find(root, f"{FAKES}/{variant}")]


@register(
    "deeperforensics",
    "DeeperForensics-1.0",
    expects=f"{FAKES}/<variant> and lists/splits",
    recognise=lambda root: bool(variants_in(root)),
    terms="Access is by request form, under the DeeperForensics-1.0 terms of use.",
    options={"variant": VARIANTS},
    rank=-1,
)
def read_deeperforensics(root: Path, options: Options, storage: Videos = VIDEOS) -> Listing:
    listing = Listing()
    if not (present := variants_in(root, storage)):
        return listing
    variant = choose(root, "variant", options.get("variant"), present, VARIANTS[0])
    fakes, reals = storage.find(root, f"{FAKES}/{variant}"), storage.find(root, ORIGINALS)
    splits, origins = _splits(root, listing), youtube_ids(root, listing)
    for label, paths, pattern in ((REAL, reals, r"\d{3}"), (FAKE, fakes, r"\d{3}_[MW]\d{3}")):
        for path in paths:
            target, _, actor = stem(path).partition("_")
            method, source = (variant, storage.path(ORIGINALS, target)) if label == FAKE else ("", "")
            clip = Clip(
                path, path, label, target, method, actor, source, origins.get(target, ""), splits.get(target, "")
            )
            listing.clips.append(clip if re.fullmatch(pattern, stem(path)) else misnamed(path, label))
    if not reals:
        listing.notes.append(
            "There are no real clips: the real class is the FaceForensics++ originals at c23, and source_videos are "
            "only face donors. Link or copy that download's original_sequences folder into this one."
        )
    elif variant.startswith("end_to_end_"):
        listing.notes.append(
            "These fakes are distorted and the real clips are not, so distortion gives the label away."
        )
    note_shortfall(listing, {variant: (len(fakes), 1000), ORIGINALS: (len(reals), 1000)})
    note(listing, f"Read variant {variant}. Other variants present", set(present) - {variant})
    return listing


def _splits(root: Path, listing: Listing) -> dict[str, str]:
    """Maps each target sequence to its split, so that a real clip gets the same split as its fake."""
    names = {split: f"lists/splits/{split}.txt" for split in SPLITS}
    present = {split: root / name for split, name in names.items() if is_present(root / name)}
    note(listing, "Official split lists that are absent", [names[split] for split in SPLITS if split not in present])
    return {stem(name).partition("_")[0]: split for split, file in present.items() for name in read_text(file).split()}
