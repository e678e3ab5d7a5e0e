"""Helpers that every layout uses: notes for the user, name normalisation and sorting."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import lru_cache

from operadata.clips import Clip, Listing

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_UNDECODABLE = re.compile("[\udc80-\udcff]")


def examples(items: Iterable[str]) -> str:
    """Returns the first three items in sorted order, joined for use in a message."""
    first = sorted(items)[:4]
    return ", ".join(first[:3]) + (", …" if len(first) > 3 else "")


def note(listing: Listing, what: str, items: Collection[str]) -> None:
    """Adds a note with the number of items and a few examples, unless there are no items."""
    if items:
        listing.notes.append(f"{what}: {len(items):,} ({examples(items)}).")


@lru_cache(maxsize=65536)
def name_key(name: str) -> str:
    """Returns a comparison key that ignores case, Unicode form, invisible characters and spacing."""
    visible = (char for char in unicodedata.normalize("NFKC", name) if unicodedata.category(char) != "Cf")
    return " ".join("".join(visible).casefold().split())


def unify_spellings(listing: Listing) -> None:
    """Gives each person and method its commonest spelling, since one person under two names leaks across splits."""
    people = _canonical_spellings(
        listing, "person", (name for clip in listing.clips for name in (clip.identity, clip.donor))
    )
    methods = _canonical_spellings(listing, "method", (clip.method for clip in listing.clips))
    for index, clip in enumerate(listing.clips):
        identity, donor = people[clip.identity], people[clip.donor]
        names = identity, "" if donor == identity else donor, methods[clip.method]
        if names != (clip.identity, clip.donor, clip.method):
            listing.clips[index] = replace(clip, identity=names[0], donor=names[1], method=names[2])


def _canonical_spellings(listing: Listing, kind: str, names: Iterable[str]) -> dict[str, str]:
    """Maps each name to its most common spelling, and adds a note on the names that were merged."""
    counts = Counter(names)
    groups = defaultdict(list)
    for name in sorted(counts):
        groups[name_key(name)].append(name)
    merged = [" = ".join(group) for group in groups.values() if len(group) > 1]
    note(listing, f"Names that differ only in case, spacing or Unicode form, each read as one {kind}", merged)
    chosen = {key: unicodedata.normalize("NFC", max(group, key=counts.__getitem__)) for key, group in groups.items()}
    return {name: chosen[name_key(name)] for name in counts}


def finish(listing: Listing) -> Listing:
    """Returns the listing sorted by `clip_id`, with undecodable bytes in names escaped."""
    clips = {clip.clip_id: clip for clip in map(_storable, listing.clips)}
    if len(clips) < len(listing.clips):
        raise ValueError("a layout gave two clips the same clip_id")
    return Listing([clips[clip_id] for clip_id in sorted(clips)], [_escape(text) for text in listing.notes])


def _storable(clip: Clip) -> Clip:
    """Rejects a clip whose name is not UTF-8, which Parquet cannot store. Chinese Windows archives have such names."""
    if _UNDECODABLE.search(clip.clip_id + clip.path):
        return Clip(_escape(clip.clip_id), _escape(clip.path), clip.label, problem="file name is not UTF-8")
    return replace(clip, source=_escape(clip.source)) if _UNDECODABLE.search(clip.source) else clip


def _escape(text: str) -> str:
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
