"""Reads what file and folder names say about labels, so that fakes are not read as real."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

from operadata.clips import FAKE, REAL
from operadata.layouts.files import parent, stem
from operadata.layouts.listing import examples, name_key

FAKE_WORDS = re.compile(
    r"(?<![a-z])((deep)?fake[sd]?(videos?|images?|faces?)?|forge(d|ry|ries)|manipulated|tampered|spoof(ed)?"
    r"|synthe(tic|sis|si[sz]ed)|(ai[ _-]?)?generated|swapped|lip[ _-]?sync(ed)?|reenact(ed|ment)?"
    r"|face[ _-]?(swap|shifter|fusion)\w*|face2face|neuraltextures|deepfakedetection|deepfacelab|fsgan|simswap"
    r"|inswapper|stylegan\d?|wav(2|to)lip|diff2lip|sadtalker|makeittalk|musetalk|latentsync|videoretalking"
    r"|liveportrait|mouth-redraw|portrait-puppet)(?![a-z])"
    r"|伪造|偽造|换脸|換臉|假视频|(?<![^/])假(?![^/])"
)
_CONTENT = r"([ _-]?(videos?|images?|faces?|clips|sequences|train|test))?"
REAL_FOLDER = re.compile(rf"(\d[ _-])?reals?{_CONTENT}|(celeb|youtube)-real|original_(sequences|videos)|真|真实|真實")
FAKE_FOLDER = re.compile(rf"(\d[ _-])?fakes?{_CONTENT}|celeb-synthesis|manipulated_(sequences|videos)|假|伪造|偽造")
# People only call footage real to set it apart from footage that is not.
REAL_WORDS = re.compile(rf"(\d[ _-])?(real|original|pristine|genuine|authentic)s?{_CONTENT}|.*[_-]real|真|真实|真實")
PUBLIC_FAKE_FOLDER = re.compile(
    r"celeb-synthesis|manipulated_(sequences|videos)|method_[ab]|fake[ _](train|test)"
    r"|fakevideo-(real|fake)audio|realvideo-fakeaudio|(train|val|test)(_video)?_release"
)
# How Celeb-DF, DeepFakeDetection, DeeperForensics and DFDC Preview name their fakes.
PUBLIC_FAKE_NAME = re.compile(r"id\d+_id\d+_\d{4}|\d\d_\d\d__.+__\w{8}|\d{3}_[mw]\d{3}|\d{6,}_\d{6,}_[a-z]_\d{3}")
_DIGITS_TO_2 = str.maketrans("0123456789", "2" * 10)  # The only digit in FAKE_WORDS is the 2 of wav2lip and the like.
GENERIC_FOLDER = re.compile(r"videos?|images?|frames|clips|raw|c\d+|train|val|test|\d+")


@lru_cache(maxsize=4096)
def folder_label(folder: str) -> int | None:
    """Returns the label given by the innermost folder with a name such as `real` or `1_fake`, if there is one."""
    for name in reversed(name_key(folder).split("/")):
        if REAL_FOLDER.fullmatch(name):
            return REAL
        if FAKE_FOLDER.fullmatch(name):
            return FAKE
    return None


def name_label(path: str) -> int | None:
    """Returns the label that a path suggests less firmly than `folder_label`, as `wav2lip/` or `a_real.mp4` do."""
    name = stem(path).lower()
    if FAKE_WORDS.search(name):
        return FAKE
    for part in (name, *reversed(parent(path).lower().split("/"))):
        if REAL_WORDS.fullmatch(part):
            return REAL
        if FAKE_WORDS.fullmatch(part):
            return FAKE
    return None


def sign_in_names(root: Path, paths: Collection[str]) -> str:
    """Returns a sentence on why the names of unlabelled footage suggest fakes, or "" if they do not."""
    if download := next((f for f in (root, *root.parents) if PUBLIC_FAKE_FOLDER.fullmatch(name_key(f.name))), None):
        return f"{download} holds fakes of a public dataset. Give the folder of the whole download instead."
    return _sign_in_paths(paths) or _sign_in_location(root)


def _sign_in_location(root: Path) -> str:
    """Checks the folder's own name, and whether it lies inside a folder of fakes."""
    # Outer folders are judged more narrowly, since real footage is often kept in a place such as ~/deepfakes/opera.
    folders = [root, *root.parents]
    own = next(folder for folder in folders if not GENERIC_FOLDER.fullmatch(name_key(folder.name)))
    for folder in folders:
        name = name_key(folder.name)
        if REAL_FOLDER.fullmatch(name):
            break
        if FAKE_FOLDER.fullmatch(name) or (folder == own and FAKE_WORDS.search(name)):
            return f"by its name, {folder} seems to hold fakes."
    return ""


def _sign_in_paths(paths: Collection[str]) -> str:
    stems = {path: stem(path).lower() for path in paths}
    by_folder: dict[str, list[str]] = defaultdict(list)
    for path, name in stems.items():
        by_folder[parent(path)].append(name)
    if suspects := [folder for folder, names in by_folder.items() if _is_fake_folder(folder, names)]:
        return f"{examples(folder or 'the folder' for folder in suspects)} seems to hold fakes."
    # Large collections differ mostly in their numbers, so each wording is only searched once.
    wordings = {path: name.translate(_DIGITS_TO_2) for path, name in stems.items()}
    fake_wordings = {
        name for name in set(wordings.values()) if FAKE_WORDS.search(name) or PUBLIC_FAKE_NAME.fullmatch(name)
    }
    if suspects := [path for path, name in wordings.items() if name in fake_wordings]:
        return f"the name of {examples(suspects)} suggests a fake."
    if {folder.partition("/")[0] for folder in by_folder} == {"0", "1"}:
        return "0 and 1 seem to be labels."
    real_folders = {folder for folder in by_folder if any(map(REAL_WORDS.fullmatch, name_key(folder).split("/")))}
    real_wordings = set(filter(REAL_WORDS.fullmatch, set(wordings.values())))
    named_real = [path for path in paths if wordings[path] in real_wordings or parent(path) in real_folders]
    if 0 < len(named_real) < len(paths):
        return f"{min(named_real)} is named as real, so {min(set(paths).difference(named_real))} may be fake."
    return ""


def _is_fake_folder(folder: str, stems: list[str]) -> bool:
    folder = name_key(folder)
    if FAKE_WORDS.search(folder) or any(map(PUBLIC_FAKE_FOLDER.fullmatch, folder.split("/"))):
        return True
    # FaceForensics++ names a fake <target>_<donor>. Unlike in <person>_<take>, neither number repeats.
    if len(stems) < 2 or not all(re.fullmatch(r"\d{3}_\d{3}", name) for name in stems):
        return False
    return len({name[:3] for name in stems}) == len({name[4:] for name in stems}) == len(stems)
