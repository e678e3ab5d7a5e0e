"""Dealing groups into the fixed blocks that folds rotate."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from operadata.identities.links import components
from operadata.identities.tracked import BLOCK_COLUMNS, BLOCKS
from operadata.identities.verdicts import Person

KEY = BLOCK_COLUMNS[:3]
SMALL_SHARE, FEW_GROUPS = 0.05, 4


def deal(
    clips: pd.DataFrame, blocks: pd.DataFrame, corrected: Collection[Person]
) -> tuple[pd.Series, pd.DataFrame, list[str]]:
    """Each clip's block, the new `blocks`, and who moved. `clips` has `group`, `donor_group` and `filed_as`."""
    # A name taken from a face can change as clips come and go, so such clips are recorded one by one.
    anchor = clips.source.where(clips.source != "", clips.clip_id).where(clips.filed_as == "", "")
    seats = pd.DataFrame(
        {"dataset": clips.dataset, "identity": clips.filed_as, "clip_id": anchor, "group": clips.group}
    )
    recorded = blocks.reindex(columns=BLOCK_COLUMNS).astype(dict.fromkeys(KEY, str)).drop_duplicates(KEY)
    seated = seats.merge(recorded.rename(columns={"group": "was"}), on=KEY).astype({"block": int})
    staying = _without_parted(seated, corrected)
    votes = staying.groupby(["group", "block"]).size().sort_values(ascending=False, kind="stable").reset_index()
    fixed = votes.drop_duplicates("group")
    dealt = _deal_the_rest(clips, dict(zip(fixed.group, fixed.block, strict=True)))

    block = clips.group.map(dealt).astype("int16")
    moved = seated[seated.block != seated.group.map(dealt)].drop_duplicates(KEY)
    notes = [
        f"{dataset}: {identity or clip_id} moved from block {old} to {dealt[group]}, with the group {group}"
        for dataset, identity, clip_id, group, old in moved[BLOCK_COLUMNS].to_numpy().tolist()
    ]
    # Absent people keep their rows, so that they return to their blocks.
    rows = pd.concat([seats.assign(block=block), recorded]).drop_duplicates(KEY).astype({"block": int, "group": str})
    return block, rows.sort_values(KEY, ignore_index=True), notes


def _without_parted(seated: pd.DataFrame, corrected: Collection[Person]) -> pd.DataFrame:
    """Where a correction parts a group, its largest piece keeps the block and the others are dealt again."""
    touched = seated.was[pd.MultiIndex.from_frame(seated[["dataset", "identity"]]).isin(list(corrected))]
    parted = seated[seated.was.isin(touched[touched.notna() & (touched != "")])]
    largest = parted.groupby("was").group.transform(lambda groups: groups.mode()[0])
    return seated.drop(parted.index[parted.group != largest])


def _hands(clips: pd.DataFrame) -> np.ndarray:
    """For each clip, the first of the groups that are dealt together: its own, or small rings of donors."""
    codes, names = pd.factorize(np.concatenate([clips.group.to_numpy(), clips.donor_group.to_numpy()]), sort=True)
    own, donor = codes.reshape(2, -1)
    rings = [
        ring
        for rows in clips.groupby("dataset").indices.values()
        for ring in _small_rings(own[rows], donor[rows], len(names))
    ]
    hands = {group: {group} for ring, _ in rings for group in ring}
    # Datasets that share footage have different rings, which together could chain everyone. The smallest go first.
    for ring, most in sorted(rings, key=lambda item: len(item[0])):
        if len(hand := set().union(*(hands[group] for group in ring))) <= most:
            hands |= dict.fromkeys(hand, hand)
    first = np.arange(len(names))
    first[list(hands)] = [min(hand) for hand in hands.values()]
    return first[own]


def _small_rings(own: np.ndarray, donor: np.ndarray, n: int) -> Iterator[tuple[list[int], float]]:
    """One dataset's small sets of groups that donors link, each with the most groups that it may be dealt with."""
    ring = components(n, np.stack([own, donor], axis=1)[donor >= 0])[own]
    linked, total = np.isin(ring, ring[donor >= 0]), len(np.unique(own))
    for _, members in pd.Series(own[linked]).groupby(ring[linked]):
        groups = members.unique().tolist()
        if len(members) <= SMALL_SHARE * len(own) or len(groups) <= min(FEW_GROUPS, total / 3):
            yield groups, max(len(groups), SMALL_SHARE * total / 2)


def _deal_the_rest(clips: pd.DataFrame, dealt: dict[str, int]) -> dict[str, int]:
    hand_of, hands = pd.factorize(_hands(clips), sort=True)
    dataset, datasets = pd.factorize(clips.dataset, sort=True)
    kind = 2 * dataset + clips.label.to_numpy(int)
    counts = np.zeros((len(hands), 2 * len(datasets)), int)
    np.add.at(counts, (hand_of, kind), 1)
    totals = counts.sum(axis=0).clip(1)

    block = clips.group.map(dealt).fillna(-1).to_numpy(int)
    hand_block = np.full(len(hands), -1)
    np.maximum.at(hand_block, hand_of, block)
    block = np.where(block < 0, hand_block[hand_of], block)
    load = np.zeros((2 * len(datasets), BLOCKS), int)
    np.add.at(load, (kind[block >= 0], block[block >= 0]), 1)

    # Hands with the same labels come in a run, largest first, so that each run goes round the folds evenly.
    held = counts > 0
    order = np.lexsort((-(counts / totals).sum(axis=1), *~held.T, -held.sum(axis=1)))
    for hand in order[hand_block[order] < 0]:
        kinds = np.flatnonzero(counts[hand])
        cost = (counts[hand, kinds] / totals[kinds] ** 2) @ load[kinds]
        # A cost is at most one for each kind, so this fills a dataset's empty blocks before any other.
        taken = (load[kinds] + load[kinds ^ 1]).any(axis=0)
        hand_block[hand] = chosen = np.argmin(cost + taken * len(kinds))
        load[:, chosen] += counts[hand]
    return dict(zip(clips.group, np.where(block < 0, hand_block[hand_of], block).tolist(), strict=True))
