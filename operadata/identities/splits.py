"""Turns groups and blocks into a protocol's train, val and test sets."""

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd

from operadata import schemas
from operadata.clips import FAKE, SPLITS
from operadata.common.errors import InputError
from operadata.common.files import digest
from operadata.identities import footage
from operadata.identities.feasibility import groups_needed
from operadata.layouts.listing import examples
from operadata.settings import Role, SplitSettings

CLIP_COLUMNS = ["label", "method", "official_split", *footage.TEXT_COLUMNS, *footage.TIME_COLUMNS]
"""What splitting needs of `clips.parquet`."""
COLUMNS = [*CLIP_COLUMNS, "group", "block", "donor_group", "face_compared"]
TYPES = dict.fromkeys(["donor_group", "official_split", "method", *footage.TEXT_COLUMNS], str)
NEEDED = {"pretrain": SPLITS[:2], "target": SPLITS, "test": SPLITS[2:]}
PERSON_ELSEWHERE = "its group is in another split"
DONOR_ELSEWHERE = "its donor is in another split"
FRAMES_ELSEWHERE = "its frames are in another split"
RECORDING_ELSEWHERE = "its recording is in another split"
HELD_OUT = "its method is held out"
UNASSIGNED = "not in the official split"


def split_protocol(
    protocol: str,
    settings: SplitSettings,
    roles: Mapping[str, Role],
    clips: Mapping[str, pd.DataFrame],
    methods: Sequence[str] | None,
    rendered: Collection[str] = (),
    whole: Collection[str] = (),
    matches: pd.DataFrame | None = None,
    joins: Mapping[str, str] | None = None,
) -> dict[str, tuple[pd.DataFrame, pd.DataFrame]]:
    """Return each dataset's rows of `schemas.SPLITS` and `schemas.DROPPED`. In each fold, a clip is in exactly one.

    `rendered` names the datasets whose identities are known by construction, so their faces need no comparing.
    `whole` names those whose recordings each stay in one split. `matches` holds the identity audit's findings, and
    `joins` its explanation of each dataset's largest group.
    """
    if not roles:
        return {}
    parts = [clips[name].reindex(columns=COLUMNS).assign(dataset=name, role=role) for name, role in roles.items()]
    study = footage.with_footage(pd.concat(parts).astype(TYPES), whole)
    spans = footage.frame_spans(study, matches)
    study["in_company"] = study.index.isin(footage.scenes(study, spans).index)
    study["recording_block"] = pd.concat(footage.recording_blocks(own) for _, own in study.groupby(study.role))
    study["recording_code"] = pd.factorize(study.recording)[0]
    published = study.official_split.notna().groupby(study.dataset).transform("any")
    study["official"] = (published | (study.role == "test")) & (settings.kind == "official")
    study["donor_block"] = _donor_blocks(study)
    study["rendered"] = study.dataset.isin(rendered)
    held_out = _held_out(protocol, study, methods)

    folds = []
    for fold in range(settings.n_folds):
        rows = study.assign(protocol=protocol, fold=np.int8(fold), split="", reason="")
        strict, official = study[~study.official], study[study.official]
        rows.loc[strict.index, ["split", "reason"]] = _strict(strict, spans, settings, fold)
        for _, own in official.groupby("dataset"):
            rows.loc[own.index, "split"] = _official(own, settings)
        rows.loc[rows.split == "", "reason"] = UNASSIGNED
        # Hold methods out last, so that protocols that differ only in their methods have the same test sets.
        rows.loc[held_out & (rows.split != "test") & (rows.reason == ""), "reason"] = HELD_OUT
        for name, role in roles.items():
            if obstacle := _empty_splits(protocol, name, role, rows[rows.dataset == name], settings, fold):
                raise InputError(f"{obstacle} {(joins or {}).get(name, '')}".rstrip())
        used = rows[rows.reason == ""]
        measured = pd.DataFrame({"leaks": _leaks(used, spans), "shared_recording": _shared_recordings(used)})
        folds.append(
            rows.join(measured.reindex(rows.index, fill_value=False))[[*schemas.SPLITS.names, "dataset", "reason"]]
        )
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


def _strict(clips: pd.DataFrame, spans: pd.DataFrame, settings: SplitSettings, fold: int) -> pd.DataFrame:
    """Return each clip's `split`, and the `reason` to drop it if something of it is in another split."""
    pretrain, tested = (clips.role == "pretrain").to_numpy(), (clips.role == "test").to_numpy()
    own_fold = np.where(pretrain, 0, fold)
    split, donor_split, recording_split = (
        pd.Series(np.where(tested, "test", split_of(blocks.to_numpy(), settings, own_fold)), clips.index, dtype=str)
        for blocks in (clips.block, clips.donor_block, clips.recording_block)
    )
    has_donor = clips.donor_group.notna().to_numpy()
    # Pretraining splits depend only on their own datasets, so neither the fold nor the targets can change them.
    misplaced = pretrain & has_donor & (split != donor_split).to_numpy()
    pretraining, targets = pretrain & (split != "test").to_numpy(), ~pretrain & ~tested
    # A group stays in the first split that claims it: pretraining first, then targets, then test sets.
    priorities = (pretraining, targets, ~pretraining & ~targets)
    claims = pd.concat(
        [
            splits[rows].set_axis(names[rows])
            for priority in priorities
            for names, splits, rows in (
                (clips.group, split, priority),
                (clips.donor_group, donor_split, priority & has_donor & ~misplaced),
            )
        ]
    )
    claims = claims[~claims.index.duplicated()]
    person_elsewhere = (clips.group.map(claims) != split).to_numpy()
    donor_elsewhere = misplaced | (has_donor & (clips.donor_group.map(claims) != split).to_numpy())
    crossings = [person_elsewhere, donor_elsewhere, (split != recording_split).to_numpy()]
    reasons = np.select(crossings, [PERSON_ELSEWHERE, DONOR_ELSEWHERE, RECORDING_ELSEWHERE], "")
    rows = pd.DataFrame({"split": split, "reason": pd.Series(reasons, clips.index, dtype=str)})
    return _drop_shared_footage(rows, clips.recording_code[clips.whole], spans, priorities)


def _drop_shared_footage(
    rows: pd.DataFrame, recordings: pd.Series, spans: pd.DataFrame, priorities: Sequence[np.ndarray]
) -> pd.DataFrame:
    """Leave each frame, and each of the whole `recordings`, in the first split that claims it.

    Within a priority, test claims first and train last. So a duet is tested for each singer, and no test set changes.
    """
    claimed = np.zeros(len(rows), bool)
    undropped, number = (rows.reason == "").to_numpy(), pd.Index(SPLITS).get_indexer(rows.split)
    for priority, split in product(priorities, reversed(range(len(SPLITS)))):
        own, others = rows.index[priority & undropped & (number == split)], rows.index[claimed & (number != split)]
        same_frames = footage.overlapping(spans, own, others)
        taken = recordings.index[recordings.isin(recordings[recordings.index.isin(others)])].intersection(own)
        rows.loc[same_frames, "reason"], rows.loc[taken, "reason"] = FRAMES_ELSEWHERE, RECORDING_ELSEWHERE
        claimed |= rows.index.isin(own.difference(same_frames).difference(taken))
    return rows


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


def _shared_recordings(kept: pd.DataFrame) -> pd.Series:
    """Return whether each clip's recording is also in an earlier split."""
    rank = pd.Series(pd.Index(SPLITS).get_indexer(kept.split), kept.index)
    return rank.groupby(kept.recording_code).transform("min") < rank


def _leaks(kept: pd.DataFrame, spans: pd.DataFrame) -> pd.Series:
    """Return whether each clip's person, donor or frames are in an earlier split, or null if that was not checked."""
    rank = pd.Index(SPLITS).get_indexer(kept.split)
    people = pd.concat([kept.group, kept.donor_group], ignore_index=True)
    earliest = pd.Series(np.tile(rank, 2)).groupby(people).transform("min").to_numpy().reshape(2, -1)
    leaks = pd.Series((earliest < rank).any(axis=0), kept.index, dtype="boolean")
    for later in range(1, len(SPLITS)):
        leaks[footage.overlapping(spans, kept.index[rank == later], kept.index[rank < later])] = True
    # A dataset with no embeddings could contain anyone, so every later split is unchecked.
    uncompared = ~kept.rendered & ~kept.face_compared.groupby(kept.dataset).transform("any")
    after_uncompared = rank > rank[uncompared].min(initial=len(SPLITS))
    unchecked = (rank > 0) & ~kept.rendered & (~kept.face_compared | after_uncompared)
    return leaks.mask(unchecked & ~leaks)


def _empty_splits(protocol: str, name: str, role: Role, rows: pd.DataFrame, settings: SplitSettings, fold: int) -> str:
    """Return a message that explains the cause if a split that the dataset's role needs is empty."""
    filled = set(rows.split[rows.reason == ""].unique())
    if not (empty := [split for split in NEEDED[role] if split not in filled]):
        return ""
    key, groups, blocks = f"protocols.{protocol}", rows.group.nunique(), rows.block.nunique()
    needed = groups_needed(role, settings)
    text = (
        f"{name}: fold {fold} of protocol {protocol} has no {' or '.join(empty)} clips. "
        f"It has {groups} separate {'identity' if groups == 1 else 'identities'} and needs at least {needed}."
    )
    if len(dropped := rows.reason[rows.split == empty[0]]):
        reason = dropped.mode()[0]
        remedy = {
            HELD_OUT: f"Widen {key}.methods",
            FRAMES_ELSEWHERE: "Add passages in which these people appear alone",
            RECORDING_ELSEWHERE: f"Add recordings of other people, or {_sharing_recordings(name, rows)}",
        }.get(reason, f"Add other people, or set {key}.split.kind: official")
        text += f" Every {empty[0]} clip was dropped, most because {reason}. {remedy}."
    elif rows.official.any() and not (rows.official_split == empty[0].replace("val", "train")).any():
        text += f" It publishes no {empty[0]} split. Set {key}.split.kind: strict."
    elif groups >= needed and blocks >= needed:
        text += (
            " Its people are spread unevenly over the blocks. Delete blocks.csv to reassign everyone, or add people."
        )
    else:
        if blocks < groups:
            text += f" They fill only {blocks} of the blocks, since {_why_blocks_are_shared(name, rows)}."
        fewer = f", lower {key}.split.folds to {blocks}" if blocks >= 3 else ""
        text += f" Add people{fewer}, or give it the role test." if role != "test" else " Add clips."
    return text


def _why_blocks_are_shared(name: str, rows: pd.DataFrame) -> str:
    def spanning_groups(clips: pd.DataFrame, column: str) -> pd.DataFrame:
        return clips[clips.groupby(["block", column]).group.transform("nunique") > 1]

    causes = []
    if len(cast := spanning_groups(rows[rows.whole], "recording")):
        recordings = examples(set(cast.origin.where(cast.origin != "", cast.path)[cast.source == ""]))
        causes += [f"each recording ({recordings}) stays whole unless you {_sharing_recordings(name, cast)}"]
    elif len(duets := spanning_groups(rows[rows.in_company], "filmed_file")):
        causes += [f"people who are on screen together ({examples(set(duets.group))}) share a block"]
    if rows.donor_group.notna().any():
        causes += ["people who swap faces share a block"]
    recorded = "blocks.csv keeps earlier assignments until you delete it"
    return "; ".join([*causes, f"and {recorded}"]) if causes else recorded


def _sharing_recordings(name: str, rows: pd.DataFrame) -> str:
    """Return how to let these clips' recordings cross splits."""
    return "empty the column origin" if (rows.origin != "").any() else f"set datasets.{name}.whole_recordings: false"
