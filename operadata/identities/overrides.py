"""Turns the lines of `corrections.csv` into overrides of the identity audit."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

import pandas as pd

from operadata.common.errors import InputError
from operadata.identities.corrections import Correction
from operadata.layouts.listing import name_key

Person = tuple[str, str]
"""A dataset and a name in it."""


@dataclass
class Overrides:
    same: list[tuple[Person, Person]] = field(default_factory=list)
    different: list[tuple[Person, Person]] = field(default_factory=list)
    shows: dict[int, str] = field(default_factory=dict)
    """The corrected name of each clip, keyed by its row in the study's clips."""
    notes: list[str] = field(default_factory=list)


def resolve(clips: pd.DataFrame, datasets: Collection[str], corrections: Sequence[Correction]) -> Overrides:
    """Check every name in the corrections, and return them with each dataset's own spelling."""
    overrides = Overrides()
    if not corrections:
        return overrides
    parts = {name: clips[clips.dataset == name] for name in datasets}
    people = {name: {*part.identity, *part.donor} - {""} for name, part in parts.items()}
    rows = {name: dict(zip(part.clip_id, part.index, strict=True)) for name, part in parts.items()}
    # `shows` goes first, since it can introduce a name that the other kinds use.
    for line in sorted(corrections, key=lambda line: line.kind != "shows"):
        dataset = _known(line.dataset, datasets, "a dataset of this study", line)
        other_dataset = _known(line.other_dataset or dataset, datasets, "a dataset of this study", line)
        if line.kind == "shows":
            if other_dataset != dataset:
                raise InputError(f"{line.where}: name the person within {dataset}, and join them with a `same` line.")
            row = rows[dataset][_known(line.name.replace("\\", "/"), rows[dataset], f"a clip of {dataset}", line)]
            name = _spelling(line.other, people[dataset]) or line.other
            if overrides.shows.setdefault(row, name) != name:
                raise InputError(f"{line.where}: an earlier line says that {line.name} shows {overrides.shows[row]}.")
            if name not in people[dataset]:
                overrides.notes.append(f"{dataset}: {name} is a new identity ({line.where})")
                people[dataset].add(name)
            continue
        one = dataset, _known(line.name, people[dataset], f"an identity of {dataset}", line)
        other = other_dataset, _known(line.other, people[other_dataset], f"an identity of {other_dataset}", line)
        pairs = {"same": overrides.same, "different": overrides.different}
        opposed = pairs["different" if line.kind == "same" else "same"]
        if one == other:
            raise InputError(f"{line.where}: both names are {one[1]}.")
        if (one, other) in opposed or (other, one) in opposed:
            raise InputError(f"{line.where}: an earlier line says the opposite of {one[1]} and {other[1]}.")
        pairs[line.kind].append((one, other))
    return overrides


def renamed_people(clips: pd.DataFrame, names: dict[int, str]) -> pd.Series:
    """Return the `person` column with new `names` for some rows, and for the fakes made from those rows."""
    person = clips.person.copy()
    if not names:
        return person
    moved = clips.loc[list(names)]
    old = zip(moved.dataset, moved.clip_id, moved.person, strict=True)
    renamed = dict(zip(old, names.values(), strict=True))
    fakes = clips[clips.source.isin(moved.clip_id)]
    keys = zip(fakes.dataset, fakes.source, fakes.person, strict=True)
    person.loc[fakes.index] = [renamed.get(key, key[2]) for key in keys]
    person.loc[moved.index] = list(names.values())
    return person


def _spelling(name: str, names: Collection[str]) -> str | None:
    """Return the entry of `names` that equals `name` apart from case and spacing, if there is one."""
    return name if name in names else min((known for known in names if name_key(known) == name_key(name)), default=None)


def _known(name: str, names: Collection[str], what: str, line: Correction) -> str:
    """Return the known spelling of `name`, or raise an error that suggests the closest one."""
    if spelling := _spelling(name, names):
        return spelling
    close = get_close_matches(name, sorted(names), 1)
    advice = f"Did you mean {close[0]!r}?" if close else "Correct the line, or delete it."
    raise InputError(f"{line.where}: {name!r} is not {what}. {advice}")
