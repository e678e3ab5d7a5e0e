"""Whether a dataset has enough people for a split, judged from its listing before anything is decoded."""

from collections.abc import Sequence

from operadata.clips import Clip
from operadata.layouts.listing import examples
from operadata.settings import Role, SplitSettings


def groups_needed(role: Role, settings: SplitSettings) -> int:
    """Return how many separate groups a dataset needs to fill every split of its role."""
    return {"test": 1, "pretrain": 3, "target": max(settings.n_folds, 3)}[role]


def split_obstacle(
    dataset: str,
    protocol: str,
    clips: Sequence[Clip],
    role: Role,
    settings: SplitSettings,
    new_names: int = 0,
    whole: bool = False,
) -> str | None:
    """Return the error message if the split is certain to fail, or None if it may succeed.

    `new_names` is the number of `shows` lines in `corrections.csv`, since each may introduce a person. `whole` is
    whether each file stays in one split.
    """
    usable = [clip for clip in clips if not clip.problem]
    if settings.kind == "official" and any(clip.split for clip in usable):
        return None
    people, recordings = _most_people(usable) + new_names, _recordings(usable, whole)
    groups, needed = min(people, len(recordings)), groups_needed(role, settings)
    # Pretraining uses no test set, so two groups are enough if their blocks happen to fall in train and val.
    if groups >= needed - (role == "pretrain"):
        return None
    fewer_folds = f", lower protocols.{protocol}.split.folds to {groups}" if groups >= 3 else ""
    if len(recordings) < people and (whole or any(clip.origin for clip in usable)):
        choice = f"set datasets.{dataset}.whole_recordings: false" if whole else "empty the column origin"
        if whole and any(clip.origin for clip in usable):
            choice += " and empty the column origin"
        return (
            f"{dataset}: protocol {protocol} needs at least {needed} separate recordings, since each stays in one "
            f"split, but has {groups} ({examples(recordings)}). Add recordings{fewer_folds}, or {choice}."
        )
    advice = f"Add people{fewer_folds}, or give it the role test." if groups else "Add clips."
    return f"{dataset}: protocol {protocol} needs at least {needed} separate identities, but has {groups}. {advice}"


def _most_people(clips: Sequence[Clip]) -> int:
    """Return an upper bound, since extraction and the identity audit can only remove or merge groups."""
    people = {clip.identity for clip in clips if clip.identity}
    unnamed = {clip.source or clip.clip_id for clip in clips if not clip.identity}
    return len(people) + len(unnamed)


def _recordings(clips: Sequence[Clip], whole: bool) -> set[str]:
    """Return the name of each recording that stays in one split. Any other clip counts as one of its own."""
    return {clip.origin or (f"{clip.path}/{clip.member}".rstrip("/") if whole else clip.clip_id) for clip in clips}
