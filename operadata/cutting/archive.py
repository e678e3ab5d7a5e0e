"""Adds recordings to a manifest: cuts them, groups their people with those already listed, and writes both files."""

import math
import os
import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from operadata.clips import REAL, Clip, Listing
from operadata.common.errors import ClipError, InputError
from operadata.common.files import atomic_write
from operadata.common.sources import SourceFile
from operadata.cutting.account import MIN_PASSAGE_S, PHOTOGRAPH, TOO_SHORT, Account, seconds_by_reason
from operadata.cutting.appearances import (
    Appearance,
    editing,
    people_file,
    read_appearances,
    require_unedited,
    work_folder,
)
from operadata.cutting.grouping import name_new
from operadata.cutting.pieces import Findings, Piece, Span
from operadata.cutting.recordings import cut_recordings
from operadata.cutting.thumbnails import thumbnail_file
from operadata.faces.config import Faces
from operadata.layouts import loose_clips
from operadata.layouts.inventory import with_hashes
from operadata.layouts.listing import note
from operadata.media.formats import kind_of


def cut_archive(paths: Sequence[Path], manifest: Path, faces: Faces) -> Account:
    """Adds the recordings at `paths` to the manifest. Those that it already lists stay, with their people."""
    if manifest.suffix.lower() != ".csv" or manifest.is_dir():
        raise InputError(f"{manifest} cannot be the manifest. Name a file that ends in .csv.")
    manifest = manifest.parent.resolve() / manifest.name
    root, listing = loose_clips(paths, ignored=(manifest, people_file(manifest)))
    require_unedited(manifest, before := read_appearances(manifest))
    recordings = _recordings(root, listing, manifest, before)
    results, newly_cut = cut_recordings(recordings, faces, work_folder(manifest) / "parts")
    usable = {name: result for name, result in results.items() if isinstance(result, Findings)}
    problems = [f"{name} was not cut: {error}." for name, error in results.items() if isinstance(error, ClipError)]
    if not usable:
        raise InputError("\n".join(["There is no recording to cut.", *problems, *listing.notes]))
    with editing(manifest) as appearances:
        appearances[:] = _following_files(appearances, recordings, listing)
        listed, found, embeddings, spans = _by_path(appearances), [], [], {}
        for name, findings in usable.items():
            pieces, spans[name] = _long_enough(findings)
            for piece in pieces:
                one = _listed(piece, listed[name]) or _appearance(name, recordings[name].sha256, piece)
                _save_thumbnail(piece, thumbnail_file(manifest, one))
                found.append(one)
                embeddings.append(piece.embedding)
        appearances += name_new(found, np.array(embeddings), appearances, faces.settings.models)
    account = Account(newly_cut=len(newly_cut & usable.keys()), appearances=appearances, notes=listing.notes + problems)
    listed = _by_path(appearances)
    for name, findings in usable.items():
        account.add(seconds_by_reason(findings.duration_s, spans[name], listed[name]))
        if findings.declared_s > findings.duration_s:
            lengths = f"{findings.duration_s:.0f} s of {findings.declared_s:.0f} s"
            account.notes.append(f"{name} is truncated, and only {lengths} could be cut. Copy it again.")
    return account


def _recordings(root: Path, listing: Listing, manifest: Path, before: Sequence[Appearance]) -> dict[str, SourceFile]:
    """Returns the videos to cut, by their path in the manifest: those given, and the listed ones that are here."""
    folder = manifest.parent
    note(listing, "Files skipped because their names are not UTF-8", [c.path for c in listing.clips if c.problem])
    given = [Path(os.path.relpath(root / clip.path, folder)).as_posix() for clip in listing.clips if not clip.problem]
    stills = {name for name in given if kind_of(folder / name) == "still"}
    note(listing, "Images skipped", stills)
    here = [name for name in _by_path(before) if (folder / name).is_file()]
    clips = [Clip(name, name, REAL) for name in dict.fromkeys([*here, *given]) if name not in stills]
    first_with: dict[str, str] = {}
    for clip in with_hashes(clips, folder, work_folder(manifest) / "hashes.json"):
        first_with.setdefault(clip.sha256, clip.path)
    note(listing, "Copies of another recording, skipped", {clip.path for clip in clips} - set(first_with.values()))
    return {name: SourceFile(folder / name, sha256) for sha256, name in first_with.items()}


def _following_files(
    listed: Sequence[Appearance], recordings: Mapping[str, SourceFile], listing: Listing
) -> list[Appearance]:
    """Returns the listed appearances under their recordings' present names, without those of replaced recordings."""
    names = {file.sha256: name for name, file in recordings.items()}
    replaced = {one for one in listed if one.sha256 not in names and one.path in recordings}
    kept = [replace(one, path=names.get(one.sha256, one.path)) for one in listed if one not in replaced]
    note(listing, "Recordings that changed, whose passages were grouped afresh", {one.path for one in replaced})
    note(listing, "Recordings that are not here, whose rows were kept", _by_path(kept).keys() - recordings.keys())
    return kept


def _by_path(appearances: Sequence[Appearance]) -> dict[str, list[Appearance]]:
    by_path = defaultdict(list)
    for one in appearances:
        by_path[one.path].append(one)
    return by_path


def _long_enough(findings: Findings) -> tuple[list[Piece], list[Span]]:
    """Returns the pieces that are worth a row, and the unusable spans together with the other pieces."""
    pieces, spans = [], list(findings.spans)
    for piece in sorted(findings.pieces, key=lambda piece: piece.places[0].tolist()):
        if piece.end_s - piece.start_s < MIN_PASSAGE_S or piece.lips.is_photograph:
            spans.append((PHOTOGRAPH if piece.lips.is_photograph else TOO_SHORT, piece.start_s, piece.end_s))
        else:
            pieces.append(piece)
    return pieces, spans


def _listed(piece: Piece, listed: Sequence[Appearance]) -> Appearance | None:
    """Returns the row that already lists this face, even if its times were edited or found by other face models."""
    overlapping = (one for one in listed if one.start_s < piece.end_s and _seconds(piece.start_s) < one.end_s - 0.01)
    return next((one for one in overlapping if piece.is_at(one.start_s, one.face_x, one.face_y)), None)


def _appearance(name: str, sha256: str, piece: Piece) -> Appearance:
    # A manifest takes a position under 2 for a fraction of the picture.
    x, y, width = (max(2, round(value)) for value in piece.places[0, 1:])
    start_s, end_s = _seconds(piece.start_s), _seconds(piece.end_s)
    return Appearance(name, start_s, end_s, x, y, width, lips=piece.lips.verdict, sha256=sha256)


def _seconds(time_s: float) -> float:
    """Rounds down, so that a passage starts with the frame at that time."""
    return math.floor(time_s * 100 + 1e-6) / 100


def _save_thumbnail(piece: Piece, file: Path) -> None:
    if not file.exists():
        with atomic_write(file) as partial:
            shutil.copyfile(piece.thumbnail, partial)
