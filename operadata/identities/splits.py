"""Turns groups and blocks into a protocol's train, val and test sets."""

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction

import numpy as np
import pandas as pd

from operadata import schemas
from operadata.clips import FAKE, SPLITS
from operadata.common.errors import InputError
from operadata.common.files import digest
from operadata.identities.feasibility import groups_needed
from operadata.settings import Role, SplitSettings

COLUMNS = ["clip_id", "label", "method", "official_split", "person", "group", "block", "donor_group", "face_compared"]
NEEDED = {"pretrain": SPLITS[:2], "target": SPLITS, "test": SPLITS[2:]}
PERSON_ELSEWHERE = "its group is in another split"
DONOR_ELSEWHERE = "its donor is in another split"
HELD_OUT = "its method is held out"
UNASSIGNED = "not in the official split"


def split_protocol(
    protocol: str,
    settings: SplitSettings,
    roles: Mapping[str, Role],
    clips: Mapping[str, pd.DataFrame],
    methods: Sequence[str] | None,
    rendered: Collection[str] = (),
) -> dict[str, tuple[pd.DataFrame, pd.DataFrame]]:
    """Return each dataset's rows of `schemas.SPLITS` and `schemas.DROPPED`. In each fold, a clip is in exactly one.

    `rendered` names the datasets whose identities are known by construction, so their faces need no comparing.
    """
    if not roles:
        return {}
    parts = [clips[name][COLUMNS].assign(dataset=name, role=role) for name, role in roles.items()]
    study = pd.concat(parts, ignore_index=True).astype({"donor_group": str, "official_split": str, "method": str})
    published = study.official_split.notna().groupby(study.dataset).transform("any")
    study["official"] = (published | (study.role == "test")) & (settings.kind == "official")
    study["donor_block"] = _donor_blocks(study)
    study["rendered"] = study.dataset.isin(rendered)
    held_out = _held_out(protocol, study, methods)

    folds = []
    for fold in range(settings.n_folds):
        rows = study.assign(protocol=protocol, fold=np.int8(fold), split="", reason="")
        strict, official = study[~study.official], study[study.official]
        rows.loc[strict.index, ["split", "reason"]] = _strict(strict, settings, fold)
        for _, own in official.groupby("dataset"):
            rows.loc[own.index, "split"] = _official(own, settings)
        rows.loc[rows.split == "", "reason"] = UNASSIGNED
        # Hold methods out last, so that protocols that differ only in their methods have the same test sets.
        rows.loc[held_out & (rows.split != "test") & (rows.reason == ""), "reason"] = HELD_OUT
        for name, role in roles.items():
            _require_nonempty_splits(protocol, name, role, rows[rows.dataset == name], settings, fold)
        folds.append(rows.assign(leaks=_leaks(rows[rows.reason == ""]).reindex(rows.index, fill_value=False)))
    rows = pd.concat(folds, ignore_index=True)
    kept = rows.reason == ""
    return {
        name: (
            rows.loc[kept & (rows.dataset == name), schemas.SPLITS.names].reset_index(drop=True),
            rows.loc[~kept & (rows.dataset == name), schemas.DROPPED.names].reset_index(drop=True),
        )
        for name in roles
    }


def split_of(blocks: np.ndarray, settings: SplitSettings, fold: int | np.ndarray) -> np.ndarray:
    """Return the split of each block. It depends only on the block's number, so adding people moves nobody."""
    place, part = np.divmod(blocks.astype(int), settings.folds)
    share = Fraction(settings.val).limit_denominator(10_000) or Fraction(1, 10_000)
    in_val = (part == (fold + 1) % settings.folds) & (place * share.numerator % share.denominator < share.numerator)
    return np.select([part == fold, in_val], ["test", "val"], "train")


def _donor_blocks(study: pd.DataFrame) -> pd.Series:
    """Return the block of each clip's donor. A donor with no clips in that role takes a recipient's block."""
    swaps = study.loc[study.donor_group.notna(), ["role", "donor_group", "group", "block"]]
    owners = (
        study[["role", "group", "block"]].drop_duplicates(["role", "group"]).rename(columns={"group": "donor_group"})
    )
    recipients = swaps.merge(owners[["role", "donor_group"]], how="left_anti").drop_duplicates()
    # Choose by hash. The recipient with most clips would nearly always be in train, leaving test with no fakes.
    hashes = [digest(*pair) for pair in zip(recipients.donor_group, recipients.group, strict=True)]
    candidates = pd.concat([owners, recipients.iloc[np.argsort(hashes, kind="stable")][owners.columns]])
    found = study[["role", "donor_group"]].merge(candidates.drop_duplicates(["role", "donor_group"]), how="left")
    return found.block.fillna(0).astype(int)


def _strict(clips: pd.DataFrame, settings: SplitSettings, fold: int) -> pd.DataFrame:
    """Return each clip's `split`, and the `reason` to drop it if its group or donor is in another split."""
    pretrain, tested = (clips.role == "pretrain").to_numpy(), (clips.role == "test").to_numpy()
    own_fold = np.where(pretrain, 0, fold)
    split, donor_split = (
        pd.Series(np.where(tested, "test", split_of(blocks.to_numpy(), settings, own_fold)), clips.index, dtype=str)
        for blocks in (clips.block, clips.donor_block)
    )
    has_donor = clips.donor_group.notna().to_numpy()
    # Pretraining splits depend only on their own datasets, so neither the fold nor the targets can change them.
    misplaced = pretrain & has_donor & (split != donor_split).to_numpy()
    pretraining, targets = pretrain & (split != "test").to_numpy(), ~pretrain & ~tested
    # A group stays in the first split that claims it: pretraining first, then targets, then test sets.
    claims = pd.concat(
        [
            splits[rows].set_axis(names[rows])
            for priority in (pretraining, targets, ~pretraining & ~targets)
            for names, splits, rows in (
                (clips.group, split, priority),
                (clips.donor_group, donor_split, priority & has_donor & ~misplaced),
            )
        ]
    )
    claims = claims[~claims.index.duplicated()]
    person_elsewhere = (clips.group.map(claims) != split).to_numpy()
    donor_elsewhere = misplaced | (has_donor & (clips.donor_group.map(claims) != split).to_numpy())
    reason = np.select([person_elsewhere, donor_elsewhere], [PERSON_ELSEWHERE, DONOR_ELSEWHERE], "")
    return pd.DataFrame({"split": split, "reason": pd.Series(reason, clips.index, dtype=str)})


def _official(clips: pd.DataFrame, settings: SplitSettings) -> pd.Series:
    """Return one dataset's published splits, taking val from train if needed. An unlisted clip gets an empty string."""
    split = clips.official_split.fillna("")
    if clips.role.iloc[0] == "test":
        return split.where(split == "test", "" if (split == "test").any() else "test")
    if (split == "val").any():
        return split
    train = split == "train"
    val = train & (split_of(clips.block.to_numpy(), settings, 0) == "val")
    if not val.any() or val.equals(train):
        val = train & (clips.block == clips.block[train].max())
    return split.mask(val, "val")


def _held_out(protocol: str, study: pd.DataFrame, methods: Sequence[str] | None) -> pd.Series:
    """Return whether each clip is a fake whose method is not among `methods`."""
    fake = study.label == FAKE
    present = set(study.method[fake & (study.role != "test")].dropna())
    if methods and present and present.isdisjoint(methods):
        raise InputError(
            f"protocols.{protocol}.methods: no fake was made by {' or '.join(methods)}. "
            f"The methods are {', '.join(sorted(present))}."
        )
    return fake & (methods is not None) & ~study.method.isin(methods or ())


def _leaks(kept: pd.DataFrame) -> pd.Series:
    """Return whether each clip's person or donor is in an earlier split, or null where that was not checked."""
    rank = pd.Index(SPLITS).get_indexer(kept.split)
    people = pd.concat([kept.group, kept.donor_group], ignore_index=True)
    earliest = pd.Series(np.tile(rank, 2)).groupby(people).transform("min").to_numpy().reshape(2, -1)
    leaks = pd.Series((earliest < rank).any(axis=0), kept.index, dtype="boolean")
    # A dataset with no embeddings could contain anyone, so every later split is unchecked.
    uncompared = ~kept.rendered & ~kept.face_compared.groupby(kept.dataset).transform("any")
    after_uncompared = rank > rank[uncompared].min(initial=len(SPLITS))
    unchecked = (rank > 0) & ~kept.rendered & (~kept.face_compared | after_uncompared)
    return leaks.mask(unchecked & ~leaks)


def _require_nonempty_splits(
    protocol: str, name: str, role: Role, rows: pd.DataFrame, settings: SplitSettings, fold: int
) -> None:
    """Raise an error that explains the cause if a split that the dataset's role needs is empty."""
    filled = set(rows.split[rows.reason == ""].unique())
    if not (empty := [split for split in NEEDED[role] if split not in filled]):
        return
    key, groups, blocks = f"protocols.{protocol}", rows.group.nunique(), rows.block.nunique()
    needed = groups_needed(role, settings)
    text = (
        f"{name}: fold {fold} of protocol {protocol} has no {' or '.join(empty)} clips. "
        f"It has {groups} separate {'identity' if groups == 1 else 'identities'} and needs at least {needed}."
    )
    if len(dropped := rows.reason[rows.split == empty[0]]):
        reason = dropped.mode()[0]
        remedy = (
            f"Widen {key}.methods" if reason == HELD_OUT else f"Add other people, or set {key}.split.kind: official"
        )
        text += f" Every {empty[0]} clip was dropped, most because {reason}. {remedy}."
    elif rows.official.any() and not (rows.official_split == empty[0].replace("val", "train")).any():
        text += f" It publishes no {empty[0]} split. Set {key}.split.kind: strict."
    elif groups >= needed and blocks >= needed:
        text += (
            " Its people are spread unevenly over the blocks. Delete blocks.csv to reassign everyone, or add people."
        )
    else:
        if blocks < groups:
            text += f" They fill only {blocks} of the blocks, since people who swap faces share a block."
        fewer = f", lower {key}.split.folds to {blocks}" if blocks >= 3 else ""
        text += f" Add people{fewer}, or give it the role test." if role != "test" else " Add clips."
    people = rows.groupby("group").person.nunique()
    if len(people) and people.max() > 1:
        text += (
            f" The largest group, {people.idxmax()}, joins {people.max()} identities. If their faces were matched "
            "wrongly (see matches.parquet), mark them as different in corrections.csv."
        )
    raise InputError(text)
