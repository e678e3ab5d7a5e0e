"""The registry of layouts, and the decorator that registers one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from operadata.clips import Listing

Options = Mapping[str, str]
Reader = Callable[[Path, Options], Listing]


@dataclass(frozen=True, slots=True)
class Layout:
    name: str
    title: str
    expects: str
    """What the folder should hold, for error messages."""
    terms: str
    """One sentence on access and licence; empty for the user's own footage."""
    match_faces: bool
    """Whether face recognition may be run on the footage."""
    options: Mapping[str, tuple[str, ...]]
    """The allowed values of each option."""
    read: Reader
    recognise: Callable[[Path], bool]
    rank: int
    """If several layouts recognise a folder, the one with the lowest rank is used."""


LAYOUTS: dict[str, Layout] = {}


def register[AnyReader: Reader](
    name: str,
    title: str,
    *,
    expects: str,
    recognise: Callable[[Path], bool],
    terms: str = "",
    match_faces: bool = True,
    options: Mapping[str, tuple[str, ...]] | None = None,
    rank: int = 0,
) -> Callable[[AnyReader], AnyReader]:
    """Returns a decorator that registers a reader function as a layout."""

    def add(read: AnyReader) -> AnyReader:
        LAYOUTS[name] = Layout(name, title, expects, terms, match_faces, options or {}, read, recognise, rank)
        return read

    return add
