"""The layout for a manifest: a CSV file or workbook with one row for each clip."""

import difflib
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path

from operadata.clips import FAKE, REAL, Clip, Listing, is_footage
from operadata.common.errors import InputError
from operadata.layouts import cells, workbooks
from operadata.layouts.availability import UnreachableError
from operadata.layouts.dfdc import has_dfdc
from operadata.layouts.files import MISSING, dataset_root, exists, files_in, readable
from operadata.layouts.listing import examples, name_key, note, unify_spellings
from operadata.layouts.manifest_rows import COLUMNS, NOTES, REQUIRED, RowReader
from operadata.layouts.registry import Options, register
from operadata.layouts.table import NO_ALIASES, find_header, read_header, read_rows
from operadata.media.formats import kind_of

SUFFIXES = (".csv", ".tsv", *workbooks.SUFFIXES)
ALIASES = {
    "path": (
        *("file", "filename", "file_name", "filepath", "file_path", "clip", "video", "video_name", "video_path"),
        *("image", "image_path", "文件", "文件名", "路径"),
    ),
    "label": ("labels", "is_fake", "标签"),
}
Passage = tuple[float, float | None]
# Maps a heading's first word to the column it probably means, where fuzzy matching would not find it.
SYNONYMS = {
    **dict.fromkeys(("person", "singer", "speaker", "performer", "actor", "subject", "identity"), "identity"),
    **dict.fromkeys(("start", "begin"), "start_s"),
    **dict.fromkeys(("end", "stop"), "end_s"),
    **dict.fromkeys(("set", "subset", "partition"), "split"),
    "x": "face_x",
    "y": "face_y",
    "landmarks": "keypoints",
}


def _manifests(path: Path) -> list[Path]:
    """Returns the path itself if it is a table, or else the manifests in the folder."""
    if not path.is_dir():
        return [] if kind_of(path) else [path]
    # Excel keeps a lock file named ~$<name> beside an open workbook.
    tables = [path / name for name in files_in(path) if name.lower().endswith(SUFFIXES) and not name.startswith("~$")]
    if exact := [table for table in tables if _may_be_manifest(table, NO_ALIASES)]:
        return exact
    aliased = [table for table in tables if _may_be_manifest(table, ALIASES)]
    # DFDC's own labels.csv is headed filename,label.
    return [] if aliased and has_dfdc(path) else aliased


def _may_be_manifest(file: Path, aliases: Mapping[str, tuple[str, ...]]) -> bool:
    with readable(file):
        try:
            return find_header(file, REQUIRED, aliases) is not None
        except (UnicodeDecodeError, InputError):  # Ignoring the file could label its fakes real.
            return True


@register(
    "manifest",
    "a manifest",
    expects="a CSV or .xlsx file with the columns path and label, or a folder that holds one",
    recognise=lambda path: bool(_manifests(path)),
    rank=-2,
)
def read_manifest(path: Path, options: Options) -> Listing:
    listing = Listing()
    files = _manifests(path)
    if len(files) > 1:
        raise InputError(f"{path} holds several manifests ({examples(file.name for file in files)}). Name one.")
    if not files:
        return listing
    file, root = files[0], dataset_root(path)
    header = read_header(file, REQUIRED, ALIASES)
    _check_columns(f"{file}, line {header.line}", header.columns, listing)
    lines = _read_clips(file, root, list(read_rows(file, header)), listing)
    if listing.clips and all(clip.problem == MISSING for clip in listing.clips):
        raise UnreachableError(
            f"{file}: none of the listed files exists, such as {root / listing.clips[0].path}. "
            "Paths are relative to the manifest's folder."
        )
    _check_and_link(file, root, lines, listing)
    if any(clip.split for clip in listing.clips):
        note(listing, "Clips with no split", [clip.clip_id for clip in listing.clips if not clip.split])
    unify_spellings(listing)
    return listing


def _check_columns(where: str, columns: list[str], listing: Listing) -> None:
    if twice := [name for name in COLUMNS if columns.count(name) > 1]:
        raise InputError(f"{where}: there are two columns named {twice[0]}. Remove one.")
    absent = [name for name in COLUMNS if name not in columns]
    extra = [name for name in columns if name and name not in (*COLUMNS, *NOTES)]
    for name in extra:
        guesses = [*difflib.get_close_matches(name, absent, cutoff=0.8), SYNONYMS.get(name.partition("_")[0])]
        if meant := next((guess for guess in guesses if guess in absent), None):
            raise InputError(
                f"{where}: the column {name!r} looks like {meant}. Rename it to {meant}, "
                f"or to unused_{name} if it is something else."
            )
    note(listing, "Columns skipped", extra)
    if "identity" not in columns:
        listing.notes.append(
            "There is no identity column, so only face matching can tell which clips show the same person."
        )


def _read_clips(file: Path, root: Path, rows: list[tuple[int, dict[str, str]]], listing: Listing) -> dict[str, int]:
    """Adds the rows to the listing as clips, and returns each clip's line number."""
    reader = RowReader(root, [row for _, row in rows])
    clips: dict[str, Clip] = {}
    lines: dict[str, int] = {}
    repeats = []
    for line, row in rows:
        try:
            clip = reader.clip(row)
        except ValueError as error:
            raise InputError(f"{file}, line {line}: {error}.") from None
        if clip.clip_id not in clips:
            clips[clip.clip_id], lines[clip.clip_id] = clip, line
        elif column := _difference(clips[clip.clip_id], clip):
            raise InputError(
                f"{file}, line {line}: {clip.clip_id} has the {column} {row.get(column, '')!r} here, and another "
                f"on line {lines[clip.clip_id]}. Keep one of the rows."
            )
        else:
            repeats.append(f"line {line}")
    listing.clips = list(clips.values())
    note(listing, "Repeated rows, merged", repeats)
    blanks = {row["identity"] for _, row in rows if row.get("identity") in cells.BLANKS}
    note(listing, "Placeholders read as no identity", blanks)
    if any(row["label"][0].isdigit() for _, row in rows):
        listing.notes.append("The label 1 is read as fake, and 0 as real.")
    return lines


def _difference(first: Clip, second: Clip) -> str:
    """Returns the first column in which two clips differ, or an empty string."""
    for column in COLUMNS:
        one, other = getattr(first, column), getattr(second, column)
        if column in ("identity", "donor", "method"):
            one, other = name_key(one), name_key(other)
        if (one or 0) != (other or 0):
            return column
    return ""


def _check_and_link(file: Path, root: Path, lines: dict[str, int], listing: Listing) -> None:
    """Runs the checks that compare rows, and replaces each fake's `source` with a `clip_id`."""
    named: dict[str, list[Clip]] = defaultdict(list)
    for clip in listing.clips:
        for name in {clip.path, clip.clip_id}:
            named[name].append(clip)
    for passages in named.values():
        if len(passages) > 1 and (pair := _contradiction(passages)):
            raise InputError(
                f"{file}, line {lines[pair[1].clip_id]}: {pair[1].clip_id} overlaps {pair[0].clip_id} on line "
                f"{lines[pair[0].clip_id]}, which has the other label. Correct the times or a label."
            )
    sources = _SourceIndex(root, {clip.source: named[clip.source] for clip in listing.clips if clip.source in named})
    for index, clip in enumerate(listing.clips):
        try:
            if clip.source and (source := sources.clip_id_for(clip)) != clip.source:
                listing.clips[index] = replace(clip, source=source)
        except ValueError as error:
            raise InputError(f"{file}, line {lines[clip.clip_id]}: source {clip.source!r} {error}.") from None
    note(listing, "Sources that are not listed", {clip.source for clip in listing.clips} - lines.keys() - {""})


def _contradiction(passages: list[Clip]) -> tuple[Clip, Clip] | None:
    """Returns two passages of one file that label the same face real and fake at the same time, if any do."""
    latest: dict[tuple[float | None, float | None, int], Clip] = {}
    for clip in sorted(passages, key=lambda clip: clip.start_s or 0):
        other = latest.get((clip.face_x, clip.face_y, FAKE - clip.label))
        if other and _end(other) > (clip.start_s or 0):
            return other, clip
        key = clip.face_x, clip.face_y, clip.label
        latest[key] = max(latest.get(key, clip), clip, key=_end)
    return None


def _end(clip: Clip) -> float:
    return clip.end_s or math.inf


class _SourceIndex:
    """Finds the real clip that a fake's `source` names, in constant time however many passages the file has."""

    def __init__(self, root: Path, named: Mapping[str, list[Clip]]) -> None:
        self.root, self.named = root, named
        self.reals: dict[tuple[str, str | None, Passage | None], list[str]] = defaultdict(list)
        """The ids of real clips by name, person and passage, where None stands for any."""
        for name, clips in named.items():
            for clip in (clip for clip in clips if clip.label == REAL):
                for person, passage in product((None, name_key(clip.identity)), (None, _passage(clip))):
                    self.reals[name, person, passage].append(clip.clip_id)

    def clip_id_for(self, fake: Clip) -> str:
        name = fake.source
        if name not in self.named:
            if is_footage(name) or exists(self.root / name):
                return name
            raise ValueError(
                "is not a clip. Give the path of the real clip behind this fake, or rename the column origin"
            )
        if (name, None, None) not in self.reals:
            raise ValueError("is listed as fake. Give the real clip behind it, or correct the labels (1 means fake)")
        person = name_key(fake.identity) if (name, name_key(fake.identity), None) in self.reals else None
        for passage in (None, _passage(fake)):
            if len(candidates := self.reals.get((name, person, passage), [])) == 1:
                return candidates[0]
        raise ValueError(f"has several passages. Name one: {examples(self.reals[name, person, None])}")


def _passage(clip: Clip) -> Passage:
    return clip.start_s or 0, clip.end_s
