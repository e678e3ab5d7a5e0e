"""Footage sorted into folders by person, and optionally by label and method."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from operadata.clips import FAKE, REAL, Clip, Listing
from operadata.common.errors import InputError
from operadata.layouts.files import files_in, join, parent, stem, walk
from operadata.layouts.listing import SPLIT_NAMES, examples, fold, note, unify_spellings
from operadata.layouts.loose import absence, footage_among
from operadata.layouts.registry import Options, register

SHAPES = "<person>/<clip>, or real/<person>/<clip> with fake/<method>/<person>/<clip>"
LABEL_FOLDERS = {"real": REAL, "reals": REAL, "fake": FAKE, "fakes": FAKE}
FAKE_WORDS = re.compile(
    r"(?<![a-z])((deep)?fake[sd]?(videos?|images?|faces?)?|forge(d|ry|ries)|manipulated|synthe(tic|sis|si[sz]ed)"
    r"|face[ _-]?(swap|shifter)\w*|face2face|neuraltextures|wav2lip|sadtalker|makeittalk|simswap)(?![a-z])"
    r"|伪造|偽造|换脸|換臉|假视频|(?<![^/])假(?![^/])"
)


@register("folders", "Folders of footage", expects=SHAPES, recognise=lambda path: False)
def read_folders(root: Path, options: Options) -> Listing:
    listing = Listing()
    paths = footage_among(walk(root), listing)
    tops = {path.partition("/")[0] for path in paths if "/" in path}
    if any(fold(top) in LABEL_FOLDERS for top in tops):
        clips = _labelled(paths, listing)
    else:
        _refuse_other_shapes(root, paths, tops)
        clips = [_unlabelled(path) for path in paths]
        if len(tops) == 1 and all(path.count("/") > 1 for path in paths):
            listing.notes.append(f"All clips are read as one person, {min(tops)}. If it holds people, add that folder.")
    listing.clips = [replace(clip, problem=gone) if (gone := absence(root, clip.path)) else clip for clip in clips]
    tables = [name for name in files_in(root) if name.lower().endswith((".csv", ".tsv", ".xls", ".xlsx"))]
    note(listing, "Labels come from the folders. Tables not read (a manifest is a CSV with path and label)", tables)
    unify_spellings(listing)
    return listing


def _refuse_other_shapes(root: Path, paths: list[str], tops: set[str]) -> None:
    advice = f"Arrange the footage as {SHAPES}, or list it in a manifest."
    suspects = {folder for folder in map(parent, paths) if FAKE_WORDS.search(fold(folder))}
    if LABEL_FOLDERS.get(fold(root.resolve().name)) == FAKE:
        suspects = {root.resolve().name}
    if suspects:
        raise InputError(f"{root}: {examples(suspects)} seems to hold fakes, which would be read as real. {advice}")
    if tops and all(fold(top) in SPLIT_NAMES for top in tops):
        raise InputError(f"{root}: {examples(tops)} seem to be splits, which would be read as people. {advice}")


def _unlabelled(path: str) -> Clip:
    person = path.partition("/")[0] if "/" in path else ""
    problem = "named like a fake, but not in fake/" if FAKE_WORDS.search(stem(path).lower()) else ""
    return Clip(path, path, REAL, person, problem=problem)


def _labelled(paths: list[str], listing: Listing) -> list[Clip]:
    sides: dict[int | None, list[tuple[str, list[str]]]] = defaultdict(list)
    for path in paths:
        top, *folders = parent(path).split("/")
        sides[LABEL_FOLDERS.get(fold(top))].append((path, folders))
    strays = [Clip(path, path, REAL, problem="in neither real/ nor fake/") for path, _ in sides[None]]
    reals = [Clip(path, path, REAL, folders[0] if folders else "") for path, folders in sides[REAL]]
    people = {fold(clip.identity) for clip in reals} - {""}
    sources = _source_index(sides[REAL])
    fakes = [_fake(path, folders, people, sources) for path, folders in sides[FAKE]]
    vague = [clip.path for clip in fakes if not (clip.problem or (clip.method and clip.identity))]
    note(listing, "Fakes with no method or no person, since they are not at fake/<method>/<person>/<clip>", vague)
    return strays + reals + fakes


def _source_keys(path: str, folders: list[str]) -> tuple[str, str]:
    """A clip's name with all its folders from the person's down, and with the person's alone."""
    names = [fold(folder) for folder in folders]
    return join(*names, stem(path)), "/" + join(*names[:1], stem(path))


def _source_index(reals: list[tuple[str, list[str]]]) -> dict[str, str]:
    """Real clips by their keys. A key that several share leads nowhere."""
    index: dict[str, str] = {}
    for path, folders in reals:
        for key in _source_keys(path, folders):
            index[key] = "" if key in index else path
    return index


def _fake(path: str, folders: list[str], people: set[str], sources: dict[str, str]) -> Clip:
    known = [fold(folder) in people for folder in folders[:2]]
    if known == [False] and people:
        return Clip(path, path, FAKE, problem="not at fake/<method>/<person>/<clip>")
    method, below = ("", folders) if known in ([], [True], [True, False]) else (folders[0], folders[1:])
    exact, loose = _source_keys(path, below)
    return Clip(
        path, path, FAKE, below[0] if below else "", method, source=sources.get(exact) or sources.get(loose, "")
    )
