"""The layout for footage sorted into folders by person, and optionally by label and method."""

from collections import defaultdict
from pathlib import Path

from operadata.clips import FAKE, REAL, Clip, Listing
from operadata.common.errors import InputError
from operadata.layouts.files import join, parent, stem, walk
from operadata.layouts.listing import SPLIT_NAMES, examples, name_key, note, unify_spellings
from operadata.layouts.loose import partition_footage, require_no_fakes
from operadata.layouts.name_hints import folder_label
from operadata.layouts.registry import Options, register
from operadata.layouts.table_hints import sign_in_tables

SHAPES = "<person>/<clip>, or real/<person>/<clip> with fake/<method>/<person>/<clip>"
LABEL_FOLDERS = {"real": REAL, "reals": REAL, "fake": FAKE, "fakes": FAKE}
UNLABELLED = "in neither real/ nor fake/"
ADVICE = f"Arrange the footage as {SHAPES}, or list it in a manifest with the columns path and label."


@register("folders", "Folders of footage", expects=SHAPES, recognise=lambda path: False)
def read_folders(root: Path, options: Options) -> Listing:
    listing, root = Listing(), root.resolve()
    paths, other_files = partition_footage(root, walk(root, check_links=True), listing)
    tops = {path.partition("/")[0] for path in paths if "/" in path}
    if any(name_key(top) in LABEL_FOLDERS for top in tops):
        listing.clips = _labelled(paths, listing)
        _check_labels(root, listing.clips, other_files)
    else:
        require_no_fakes(root, paths, other_files, ADVICE)
        if tops and all(name_key(top) in SPLIT_NAMES for top in tops):
            raise InputError(f"{root}: {examples(tops)} seem to be splits, which would be read as people. {ADVICE}")
        listing.clips = [Clip(path, path, REAL, path.partition("/")[0] if "/" in path else "") for path in paths]
        if len(tops) == 1 and all(path.count("/") > 1 for path in paths):
            listing.notes.append(f"All clips are read as one person, {min(tops)}. If it holds people, add that folder.")
    unify_spellings(listing)
    return listing


def _check_labels(root: Path, clips: list[Clip], other_files: list[str]) -> None:
    """Raises `InputError` if an inner folder or a table contradicts the label that `real/` or `fake/` gave."""
    unlabelled = [clip.path for clip in clips if clip.problem == UNLABELLED]
    if unlabelled and not any(clip.label == FAKE for clip in clips):
        raise InputError(f"{root}: {examples(unlabelled)} lies beside real/, so it may be fake. {ADVICE}")
    clips = [clip for clip in clips if clip.problem != UNLABELLED]
    if mixed := [clip.path for clip in clips if folder_label(parent(clip.path)) != clip.label]:
        raise InputError(f"{root}: the folders of {examples(mixed)} say both real and fake. {ADVICE}")
    reals = [clip.path for clip in clips if clip.label == REAL]
    fakes = [clip.path for clip in clips if clip.label == FAKE]
    if reals and (sign := sign_in_tables(root, reals, fakes, other_files)):
        raise InputError(f"{root}: a table contradicts the folder real/. {sign} Correct the table, or move the clips.")


def _labelled(paths: list[str], listing: Listing) -> list[Clip]:
    by_label: dict[int | None, list[tuple[str, list[str]]]] = defaultdict(list)
    for path in paths:
        top, *folders = parent(path).split("/")
        by_label[LABEL_FOLDERS.get(name_key(top))].append((path, folders))
    unlabelled = [Clip(path, path, REAL, problem=UNLABELLED) for path, _ in by_label[None]]
    reals = [Clip(path, path, REAL, folders[0] if folders else "") for path, folders in by_label[REAL]]
    people = {name_key(clip.identity) for clip in reals} - {""}
    sources = _source_index(by_label[REAL])
    fakes = [_fake(path, folders, people, sources) for path, folders in by_label[FAKE]]
    incomplete = [clip.path for clip in fakes if not (clip.problem or (clip.method and clip.identity))]
    note(listing, "Fakes with no method or no person, since they are not at fake/<method>/<person>/<clip>", incomplete)
    return unlabelled + reals + fakes


def _source_keys(path: str, folders: list[str]) -> tuple[str, str]:
    """Returns two lookup keys: the clip's name under all its folders, and under the person's folder only."""
    names = [name_key(folder) for folder in folders]
    return join(*names, stem(path)), "/" + join(*names[:1], stem(path))


def _source_index(reals: list[tuple[str, list[str]]]) -> dict[str, str]:
    """Maps lookup keys to the paths of real clips. A key that several clips share maps to an empty string."""
    index: dict[str, str] = {}
    for path, folders in reals:
        for key in _source_keys(path, folders):
            index[key] = "" if key in index else path
    return index


def _fake(path: str, folders: list[str], people: set[str], sources: dict[str, str]) -> Clip:
    """Returns the clip at fake/<method>/<person>/<clip>, where the method or both folders may be missing."""
    is_person = [name_key(folder) in people for folder in folders[:2]]
    if is_person == [False] and people:
        return Clip(path, path, FAKE, problem="not at fake/<method>/<person>/<clip>")
    has_method = is_person not in ([], [True], [True, False])
    method, below = (folders[0], folders[1:]) if has_method else ("", folders)
    exact, loose = _source_keys(path, below)
    return Clip(
        path, path, FAKE, below[0] if below else "", method, source=sources.get(exact) or sources.get(loose, "")
    )
