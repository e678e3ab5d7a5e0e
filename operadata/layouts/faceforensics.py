"""The layouts of FaceForensics++ and of DeepFakeDetection, which comes in the same download."""

import re
from functools import partial
from pathlib import Path

from operadata.clips import FAKE, REAL, SPLITS, Clip, Listing
from operadata.common.errors import InputError
from operadata.layouts.availability import is_present
from operadata.layouts.files import read_json, stem, subfolders
from operadata.layouts.listing import note
from operadata.layouts.published import VIDEOS, Videos, choose, misnamed, note_shortfall
from operadata.layouts.registry import Options, register

TERMS = "Access is by request form, under the FaceForensics Terms of Use."
QUALITY = {"quality": ("raw", "c0", "c23", "c40")}
METHODS = ("Deepfakes", "Face2Face", "FaceSwap", "NeuralTextures", "FaceShifter")
DFD = "DeepFakeDetection"
YOUTUBE, ACTORS, FAKES = "original_sequences/youtube", "original_sequences/actors", "manipulated_sequences"
DFD_PARTS = {ACTORS: 363, f"{FAKES}/{DFD}": 3068}
FAKE_NAME = re.compile(r"\d{3}_\d{3}|\d\d_\d\d__.+")
LIST_FOLDERS = ("splits", "dataset/splits", "dataset", ".")


def _parts(root: Path) -> dict[str, int]:
    """Returns the folders of FaceForensics++, and how many clips each should have."""
    methods = dict.fromkeys([*METHODS, *subfolders(root / FAKES)])
    return {YOUTUBE: 1000} | {f"{FAKES}/{method}": 1000 for method in methods if method != DFD}


def _folders(root: Path, parts: dict[str, int], storage: Videos) -> dict[str, dict[str, str]]:
    """Returns the folders that hold clips, keyed by quality and then by part."""
    found: dict[str, dict[str, str]] = {}
    for part in parts:
        for name in QUALITY["quality"]:
            if storage.find(root, folder := f"{part}/{name}/videos"):
                found.setdefault("raw" if name == "c0" else name, {}).setdefault(part, folder)
    return found or _flat_folders(root, parts, storage)


def _flat_folders(root: Path, parts: dict[str, int], storage: Videos) -> dict[str, dict[str, str]]:
    """Returns `_folders` for a re-upload such as FaceForensics++_C23, which has `original` and one folder a method."""
    folders = {part: "original" if part == YOUTUBE else stem(part) for part in parts if part != ACTORS}
    clips = {part: storage.find(root, folder) for part, folder in folders.items()}
    if not any(FAKE_NAME.fullmatch(stem(path)) for part in clips if part != YOUTUBE for path in clips[part]):
        return {}
    named = re.search(r"c23|c40|raw", root.resolve().name.lower())
    return {named[0] if named else "c23": folders}


def has_faceforensics(root: Path, storage: Videos = VIDEOS) -> bool:
    return bool(_folders(root, _parts(root), storage))


def has_dfd(root: Path, storage: Videos = VIDEOS) -> bool:
    return bool(_folders(root, DFD_PARTS, storage))


def _videos(
    root: Path, options: Options, parts: dict[str, int], storage: Videos, listing: Listing
) -> tuple[str, dict[str, list[str]]]:
    """Returns the folder of originals and each part's clips, at the chosen quality."""
    present = _folders(root, parts, storage)
    asked = options.get("quality")
    quality = choose(root, "quality", "raw" if asked == "c0" else asked, present, "c23")
    folders = {part: present.get(quality, {}).get(part, f"{part}/{quality}/videos") for part in parts}
    videos = {part: storage.find(root, folder) for part, folder in folders.items()}
    note_shortfall(listing, {f"{part}/{quality}": (len(videos[part]), whole) for part, whole in parts.items()})
    note(listing, f"Read at quality {quality}. Other qualities present", present.keys() - {quality})
    return next(iter(folders.values())), videos


@register(
    "faceforensics",
    "FaceForensics++",
    expects=f"{YOUTUBE}/<quality>/videos and {FAKES}/<method>/<quality>/videos, or original and <method>",
    recognise=has_faceforensics,
    terms=TERMS,
    options=QUALITY,
)
def read_faceforensics(root: Path, options: Options, storage: Videos = VIDEOS) -> Listing:
    listing = Listing()
    originals, videos = _videos(root, options, _parts(root), storage, listing)
    splits, origins = _splits(root, listing), youtube_ids(root, listing)
    for part, paths in videos.items():
        label = REAL if part == YOUTUBE else FAKE
        for path in paths:
            if not re.fullmatch(r"\d{3}" if label == REAL else r"\d{3}_\d{3}", stem(path)):
                listing.clips.append(misnamed(path, label))
                continue
            target, _, donor = stem(path).partition("_")
            clip = partial(
                Clip, path, path, label, target, origin=origins.get(target, ""), split=splits.get(target, "")
            )
            listing.clips.append(clip(stem(part), donor, storage.path(originals, target)) if donor else clip())
    if has_dfd(root, storage):
        listing.notes.append(f"The folder also holds {DFD}; add it with {_how_to_add('dfd', storage)}.")
    return listing


@register(
    "dfd",
    DFD,
    expects=f"{ACTORS}/<quality>/videos and {FAKES}/{DFD}/<quality>/videos",
    recognise=has_dfd,
    terms=TERMS,
    options=QUALITY,
    rank=1,
)
def read_dfd(root: Path, options: Options, storage: Videos = VIDEOS) -> Listing:
    listing = Listing()
    originals, videos = _videos(root, options, DFD_PARTS, storage, listing)
    for path in videos[ACTORS]:
        name = re.fullmatch(r"(\d\d)__.+", stem(path))
        listing.clips.append(Clip(path, path, REAL, name[1]) if name else misnamed(path, REAL))
    for path in videos[f"{FAKES}/{DFD}"]:
        if name := re.fullmatch(r"(\d\d)_(\d\d)__(.+)__\w{8}", stem(path)):
            target, donor, scene = name.groups()
            listing.clips.append(
                Clip(path, path, FAKE, target, DFD, donor, storage.path(originals, f"{target}__{scene}"))
            )
        else:
            listing.clips.append(misnamed(path, FAKE))
    if has_faceforensics(root, storage):
        listing.notes.append(
            f"The folder also holds FaceForensics++; add it with {_how_to_add('faceforensics', storage)}."
        )
    return listing


def _how_to_add(name: str, storage: Videos) -> str:
    return f"--layout {name}" if storage is VIDEOS else f"--option dataset={name}"


def _find_list(root: Path, name: str) -> Path | None:
    return next((file for folder in LIST_FOLDERS if is_present(file := root / folder / name)), None)


def _splits(root: Path, listing: Listing) -> dict[str, str]:
    splits: dict[str, str] = {}
    absent = []
    for split in SPLITS:
        if not (file := _find_list(root, f"{split}.json")):
            absent.append(f"{split}.json")
            continue
        pairs = read_json(file)
        if not isinstance(pairs, list) or not all(isinstance(pair, list) for pair in pairs):
            raise InputError(f'{file} is not an official split, which is a list of pairs such as ["000", "003"].')
        for sequence in (f"{item!s:0>3}" for pair in pairs for item in pair):
            if splits.setdefault(sequence, split) != split:
                raise InputError(f"{file}: sequence {sequence} is in {splits[sequence]}.json too.")
    if absent:
        listing.notes.append(
            f"The official splits are not in the download. Copy {', '.join(absent)} from dataset/splits in "
            "github.com/ondyari/FaceForensics into a subfolder named splits."
        )
    return splits


def youtube_ids(root: Path, listing: Listing) -> dict[str, str]:
    """Maps each sequence to the id of the YouTube video that it was cut from."""
    if not (file := _find_list(root, "conversion_dict.json")):
        listing.notes.append(
            "Sequences cut from one YouTube video cannot be kept together. Copy conversion_dict.json from "
            "github.com/ondyari/FaceForensics into a subfolder named splits."
        )
        return {}
    entries = read_json(file)
    if not isinstance(entries, dict):
        raise InputError(f"{file} should map each sequence to its YouTube id.")
    return {sequence: str(entry).partition(" ")[0] for sequence, entry in entries.items()}
