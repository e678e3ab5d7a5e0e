"""Lists the people of a cut manifest, and names, merges, splits or rejects them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from operadata.common.errors import InputError
from operadata.cutting.appearances import (
    IN_SYNC,
    REJECTED,
    Appearance,
    checked_name,
    editing,
    people_file,
    read_appearances,
)
from operadata.layouts.listing import examples, name_key

UNNAMED = "person-"


@dataclass(frozen=True)
class Person:
    name: str
    appearances: list[Appearance]
    """Kept ones first, and among those the ones in sync, longest first."""

    @property
    def rejected(self) -> bool:
        return all(one.left_out for one in self.appearances)

    @property
    def kept_s(self) -> float:
        return sum(one.duration_s for one in self.appearances if not one.left_out)


def list_people(manifest: Path) -> list[Person]:
    """Returns everyone in the manifest's people file, rejected or not, with the most seen first."""
    if not people_file(manifest).exists():
        raise InputError(f"{people_file(manifest)} does not exist. `operabench cut PATH --out {manifest}` writes it.")
    by_name = defaultdict(list)
    for one in sorted(read_appearances(manifest), key=lambda a: (bool(a.left_out), a.lips != IN_SYNC, -a.duration_s)):
        by_name[name_key(one.identity)].append(one)
    people = [Person(appearances[0].identity, appearances) for appearances in by_name.values()]
    return sorted(people, key=lambda person: -sum(one.duration_s for one in person.appearances))


def assign(manifest: Path, clip_ids: Collection[str], name: str | None) -> str:
    """Gives these appearances to the person `name`, or to a new unnamed one. Returns the name as it was stored.

    All of a person's appearances and a new name rename them, a name in use merges two people, and some of a person's
    appearances split them.
    """
    with editing(manifest) as appearances:
        rows = _rows_of(appearances, clip_ids)
        others = {name_key(one.identity): one.identity for row, one in enumerate(appearances) if row not in rows}
        try:
            name = next(unused_names(one.identity for one in appearances)) if name is None else checked_name(name)
        except ValueError as error:
            raise InputError(f"The name {name!r} {error}.") from None
        name = others.get(name_key(name), name)
        for row in rows:
            appearances[row] = replace(appearances[row], identity=name)
    return name


def reject(manifest: Path, clip_ids: Collection[str], rejected: bool = True) -> None:
    """Takes these appearances out of the manifest, or puts them back."""
    with editing(manifest) as appearances:
        for row in _rows_of(appearances, clip_ids):
            appearances[row] = replace(appearances[row], left_out=REJECTED if rejected else "")


def unused_names(names: Iterable[str]) -> Iterator[str]:
    """Yields `person-001` and so on, from after the highest number among `names`."""
    numbers = (name_key(name).removeprefix(UNNAMED) for name in names if name_key(name).startswith(UNNAMED))
    highest = max((int(number) for number in numbers if number.isdecimal()), default=0)
    return (f"{UNNAMED}{number:03}" for number in count(highest + 1))


def _rows_of(appearances: list[Appearance], clip_ids: Collection[str]) -> set[int]:
    rows = {one.clip_id: row for row, one in enumerate(appearances)}
    if unknown := set(clip_ids) - rows.keys():
        raise InputError(f"These passages are not listed, and may have been cut again: {examples(unknown)}.")
    return {rows[clip_id] for clip_id in clip_ids}
