"""Detects a dataset's layout and runs its reader."""

from pathlib import Path
from types import MappingProxyType

from operadata.clips import Listing
from operadata.common.errors import InputError
from operadata.layouts.files import require, subfolders
from operadata.layouts.listing import finish
from operadata.layouts.registry import LAYOUTS, Layout, Options

# A folder with more subfolders than this is taken to hold people, and is not searched for a dataset.
MAX_SUBFOLDERS_SEARCHED = 20


def read_layout(name: str, path: Path, options: Options = MappingProxyType({})) -> Listing:
    """Returns the clips at `path`, sorted by their unique `clip_id`."""
    if name not in LAYOUTS:
        raise InputError(f"{path}: there is no layout {name!r}. Choose from {', '.join(sorted(LAYOUTS))}.")
    layout = LAYOUTS[name]
    _check_options(layout, path, options)
    require(path)
    if not path.is_dir() and not layout.recognise(path):
        raise InputError(f"{path} is not a folder. The {name} layout expects {layout.expects}.")
    listing = finish(layout.read(path, options))
    if not listing.clips:
        raise InputError(f"{path}: no clips found. The {name} layout expects {layout.expects}.{_hint(layout, path)}")
    if all(clip.problem for clip in listing.clips):
        first = listing.clips[0]
        raise InputError(
            f"{path}: none of the clips can be used ({first.path}: {first.problem}). "
            f"The {name} layout expects {layout.expects}."
        )
    return listing


def detect_layout(path: Path) -> str:
    """Returns the name of the layout that `path` appears to have."""
    require(path)
    if layout := _recognised(path):
        return layout.name
    if advice := _hint_for_subfolder(path):
        raise InputError(f"{path}:{advice}")
    return "folders"


def _recognised(path: Path) -> Layout | None:
    ranked = sorted(LAYOUTS.values(), key=lambda layout: (layout.rank, layout.name))
    return next((layout for layout in ranked if layout.recognise(path)), None)


def _hint_for_subfolder(path: Path) -> str:
    """Returns advice if a subfolder is a public dataset, and otherwise an empty string."""
    names = subfolders(path)
    if len(names) > MAX_SUBFOLDERS_SEARCHED:
        return ""
    for name in names:
        if (layout := _recognised(path / name)) and layout.terms:
            return f" Its subfolder {name} looks like {layout.title}; give that folder instead."
    return ""


def _hint(tried: Layout, path: Path) -> str:
    other = _recognised(path)
    if other and other is not tried:
        return f" This looks like {other.title}; try --layout {other.name}."
    return _hint_for_subfolder(path)


def _check_options(layout: Layout, path: Path, options: Options) -> None:
    for key, value in options.items():
        if key not in layout.options:
            known = ", ".join(layout.options) or "none"
            raise InputError(f"{path}: the {layout.name} layout has no option {key!r}. Its options: {known}.")
        if value not in layout.options[key]:
            raise InputError(f"{path}: {key} cannot be {value!r}. Choose from {', '.join(layout.options[key])}.")
