"""Assigns identity groups to the fixed blocks that folds rotate through."""

from collections.abc import Collection, Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from operadata.identities.footage import casts, frame_spans, scenes
from operadata.identities.links import components
from operadata.identities.overrides import Person
from operadata.identities.tracked import BLOCK_COLUMNS, BLOCKS

KEY = BLOCK_COLUMNS[:3]
SMALL_SHARE, FEW_GROUPS = 0.05, 4
FEWEST_FOLDS, MOST_FOLDS = 3, 10


def assign_blocks(
    clips: pd.DataFrame, blocks: pd.DataFrame, corrected: Collection[Person]
) -> tuple[pd.Series, pd.DataFrame, list[str]]:
    """Return each clip's block, the new rows of `blocks.csv`, and a note for everyone who changed block.

    `clips` needs `group`, `donor_group`, `filed_as` and the columns of `with_footage`. `corrected` holds the people
    named in corrections.
    """
    # Names assigned from faces can change as clips are added, so unnamed clips are recorded by their clip_id.
    clip_key = clips.source.where(clips.source != "", clips.clip_id).where(clips.filed_as == "", "")
    entries = pd.DataFrame(
        {"dataset": clips.dataset, "identity": clips.filed_as, "clip_id": clip_key, "group": clips.group}
    )
    recorded = blocks.reindex(columns=BLOCK_COLUMNS).astype(dict.fromkeys(KEY, str)).drop_duplicates(KEY)
    known = entries.merge(recorded.rename(columns={"group": "old_group"}), on=KEY).astype({"block": int})
    staying = _without_separated(known, corrected)
    votes = staying.groupby(["group", "block"]).size().sort_values(ascending=False, kind="stable").reset_index()
    cast = casts(clips)
    fixed = _without_scattered(votes.drop_duplicates("group"), cast)
    # A guest who already has a block must not pull a new recording into it.
    hosts = cast[cast.resident | (cast.home & ~cast.group.isin(fixed.group))]
    assigned = _assign_remaining(clips, dict(zip(fixed.group, fixed.block, strict=True)), hosts)

    block = clips.group.map(assigned).astype("int16")
    moved = known[known.block != known.group.map(assigned)].drop_duplicates(KEY)
    notes = [
        f"{dataset}: {identity or clip_id} moved from block {old} to {assigned[group]}, with the group {group}"
        for dataset, identity, clip_id, group, old in moved[BLOCK_COLUMNS].to_numpy().tolist()
    ]
    # Keep the rows of removed people, so that they get the same block if they come back.
    rows = pd.concat([entries.assign(block=block), recorded]).drop_duplicates(KEY).astype({"block": int, "group": str})
    return block, rows.sort_values(KEY, ignore_index=True), notes


def _without_separated(known: pd.DataFrame, corrected: Collection[Person]) -> pd.DataFrame:
    """Drop the recorded blocks of groups that a correction split, except for the largest piece of each."""
    touched = known.old_group[pd.MultiIndex.from_frame(known[["dataset", "identity"]]).isin(list(corrected))]
    separated = known[known.old_group.isin(touched[touched.notna() & (touched != "")])]
    largest = separated.groupby("old_group").group.transform(lambda groups: groups.mode()[0])
    return known.drop(separated.index[separated.group != largest])


def _without_scattered(fixed: pd.DataFrame, cast: pd.DataFrame) -> pd.DataFrame:
    """Drop the recorded blocks of a whole recording's people, if no block holds most of its residents.

    They were assigned before the user asked for whole recordings, and most of their clips would be dropped.
    """
    residents = cast[cast.resident].merge(fixed[["group", "block"]])
    largest = residents.groupby("recording").block.value_counts(normalize=True).groupby("recording").max()
    return fixed[~fixed.group.isin(cast.group[cast.home & cast.recording.isin(largest.index[largest <= 0.5])])]


def _units(clips: pd.DataFrame, hosts: pd.DataFrame) -> np.ndarray:
    """Return a unit number for each clip. The groups of a unit share a block, so that fewer clips are dropped.

    A unit is one group, a few that swap faces or appear together, or the `hosts` of a whole recording.
    """
    codes, names = pd.factorize(np.concatenate([clips.group.to_numpy(), clips.donor_group.to_numpy()]), sort=True)
    own, donor = codes.reshape(2, -1)
    donor_components = [
        component
        for rows in clips.groupby("dataset").indices.values()
        for component in _small_donor_components(own[rows], donor[rows], len(names))
    ]
    units = {group: {group} for component, _ in donor_components for group in component}
    # Merging the donor components of datasets that share footage could chain everyone, so merge the smallest first.
    for component, limit in sorted(donor_components, key=lambda item: len(item[0])):
        if len(unit := set().union(*(units[group] for group in component))) <= limit:
            units |= dict.fromkeys(unit, unit)
    first = np.arange(len(names))
    first[list(units)] = [min(unit) for unit in units.values()]
    recordings = _pairs_within(pd.Index(names).get_indexer(hosts.group), hosts.recording)
    pairs = np.concatenate([np.column_stack([np.arange(len(names)), first]), recordings])
    unit_of = components(len(names), pairs)
    return components(len(names), np.concatenate([pairs, _duets(clips, own, unit_of)]))[own]


def _pairs_within(members: np.ndarray, sets: pd.Series) -> np.ndarray:
    """Return pairs that link each member to the first one of its set."""
    return np.column_stack([pd.Series(members).groupby(sets.to_numpy()).transform("first"), members]).astype(int)


def _duets(clips: pd.DataFrame, own: np.ndarray, unit_of: np.ndarray) -> np.ndarray:
    """Return pairs of groups that appear together and should share a block. `own` numbers each clip's group.

    Small sets do, if that leaves their dataset a block for every fold. If one of them never appears alone, a split
    could lose all its clips, so they do even where the user must then lower the number of folds.
    """
    together = scenes(clips, frame_spans(clips))
    together = together[~clips.whole.to_numpy()[together.index]]
    groups = pd.Series(own[together.index], together.index)
    component = components(len(unit_of), _pairs_within(groups.to_numpy(), together.scene))
    soloists = set(np.delete(own, together.index).tolist())
    units = pd.Series(unit_of[own]).groupby(clips.dataset).nunique()
    pairs: list[tuple[int, int]] = []
    for _, rows in groups.groupby(component[groups]):
        members, datasets = rows.unique().tolist(), clips.dataset[rows.index].unique()
        needed = MOST_FOLDS if soloists.issuperset(members) else FEWEST_FOLDS
        if len(members) <= FEW_GROUPS and units[datasets].min() - len(members) + 1 >= needed:
            units[datasets] -= len(members) - 1
            pairs += pairwise(members)
    return np.array(pairs, int).reshape(-1, 2)


def _small_donor_components(own: np.ndarray, donor: np.ndarray, n: int) -> Iterator[tuple[list[int], float]]:
    """Yield one dataset's small sets of groups linked by donors, each with the size limit of its unit."""
    component = components(n, np.stack([own, donor], axis=1)[donor >= 0])[own]
    linked, total = np.isin(component, component[donor >= 0]), len(np.unique(own))
    for _, members in pd.Series(own[linked]).groupby(component[linked]):
        groups = members.unique().tolist()
        if len(members) <= SMALL_SHARE * len(own) or len(groups) <= min(FEW_GROUPS, total / 3):
            yield groups, max(len(groups), SMALL_SHARE * total / 2)


def _assign_remaining(clips: pd.DataFrame, assigned: dict[str, int], hosts: pd.DataFrame) -> dict[str, int]:
    """Return the block of every group, keeping those in `assigned` and balancing the rest by dataset and label."""
    unit_of, units = pd.factorize(_units(clips, hosts), sort=True)
    dataset, datasets = pd.factorize(clips.dataset, sort=True)
    stratum = 2 * dataset + clips.label.to_numpy(int)
    counts = np.zeros((len(units), 2 * len(datasets)), int)
    np.add.at(counts, (unit_of, stratum), 1)
    totals = counts.sum(axis=0).clip(1)

    block = clips.group.map(assigned).fillna(-1).to_numpy(int)
    unit_block = np.full(len(units), -1)
    np.maximum.at(unit_block, unit_of, block)
    block = np.where(block < 0, unit_block[unit_of], block)
    load = np.zeros((2 * len(datasets), BLOCKS), int)
    np.add.at(load, (stratum[block >= 0], block[block >= 0]), 1)

    # Assign the largest units first, per dataset and label, to balance the folds.
    present = counts > 0
    order = np.lexsort((-(counts / totals).sum(axis=1), *~present.T, -present.sum(axis=1)))
    for unit in order[unit_block[order] < 0]:
        strata = np.flatnonzero(counts[unit])
        cost = (counts[unit, strata] / totals[strata] ** 2) @ load[strata]
        # Each stratum costs at most 1, so this penalty fills a dataset's empty blocks first. `^ 1` flips the label.
        occupied = (load[strata] + load[strata ^ 1]).any(axis=0)
        unit_block[unit] = chosen = np.argmin(cost + occupied * len(strata))
        load[:, chosen] += counts[unit]
    return dict(zip(clips.group, np.where(block < 0, unit_block[unit_of], block).tolist(), strict=True))
