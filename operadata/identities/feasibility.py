"""Whether a dataset has enough people for a split, judged from its listing before anything is decoded."""

from collections.abc import Sequence

from operadata.clips import Clip
from operadata.settings import Role, SplitSettings


def groups_needed(role: Role, settings: SplitSettings) -> int:
    """Return how many separate groups a dataset needs to fill every split of its role."""
    return {"test": 1, "pretrain": 3, "target": max(settings.n_folds, 3)}[role]


def split_obstacle(
    dataset: str, protocol: str, clips: Sequence[Clip], role: Role, settings: SplitSettings, new_names: int = 0
) -> str | None:
    """Return the error message if the split is certain to fail, or None if it may succeed.

    `new_names` is the number of `shows` lines in `corrections.csv`, since each may introduce a person.
    """
    usable = [clip for clip in clips if not clip.problem]
    if settings.kind == "official" and any(clip.split for clip in usable):
        return None
    groups, needed = _most_groups(usable, new_names), groups_needed(role, settings)
    # Pretraining uses no test set, so two groups are enough if their blocks happen to fall in train and val.
    if groups >= needed - (role == "pretrain"):
        return None
    fewer_folds = f", lower protocols.{protocol}.split.folds to {groups}" if groups >= 3 else ""
    advice = f"Add people{fewer_folds}, or give it the role test." if groups else "Add clips."
    return f"{dataset}: protocol {protocol} needs at least {needed} separate identities, but has {groups}. {advice}"


def _most_groups(clips: Sequence[Clip], new_names: int) -> int:
    """Return an upper bound, since extraction and the identity audit can only remove or merge groups."""
    people = {clip.identity for clip in clips if clip.identity}
    unnamed = {clip.source or clip.clip_id for clip in clips if not clip.identity}
    recordings = {(clip.origin, "" if clip.origin else clip.clip_id) for clip in clips}
    return min(len(people) + len(unnamed) + new_names, len(recordings))
