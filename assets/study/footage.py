"""Lists and hashes a dataset's footage on this machine.

The inventory may list clips that are only on colleagues' machines. So a clip counts as deleted only if it was here
when the inventory was last written, and is now gone.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from assets.study.parameters import Study
from assets.study.workspace import Workspace
from operadata.clips import Clip, Listing
from operadata.common.errors import InputError
from operadata.common.files import write_json, write_text
from operadata.layouts import dataset_root, read_layout
from operadata.layouts.availability import with_retries
from operadata.layouts.files import MISSING
from operadata.layouts.inventory import CLIP_LIST, inventory_text, read_inventory, require_reachable, with_hashes


@dataclass(frozen=True)
class Inventory:
    here: Sequence[Clip]
    elsewhere: Sequence[Clip]

    @classmethod
    def of(cls, listed: Sequence[Clip], others: Sequence[Clip]) -> Inventory:
        """Adds the recorded clips of other machines to a listing. A shared manifest lists those as missing."""
        elsewhere = {clip.clip_id: clip for clip in others}
        here = [clip for clip in listed if not (clip.clip_id in elsewhere and clip.problem.endswith(MISSING))]
        for clip in here:
            elsewhere.pop(clip.clip_id, None)
        return cls(here, list(elsewhere.values()))

    @property
    def clips(self) -> list[Clip]:
        return sorted([*self.here, *self.elsewhere], key=attrgetter("clip_id"))


def require_location(workspace: Workspace, dataset: str) -> Path:
    location = workspace.location(dataset)
    if location is None:
        raise InputError(
            f"The footage of {dataset} is not on this machine. Say where it is: operabench add {dataset} PATH"
        )
    return location


def list_footage(workspace: Workspace, study: Study, dataset: str) -> Inventory:
    """Lists and hashes the dataset as it is on disk now. Footage that is unreachable is an error, not a deletion."""
    location, settings = require_location(workspace, dataset), study.datasets[dataset]
    assert settings.layout
    before = recorded_inventory(workspace, dataset)
    listing = read_footage(settings.layout, location, settings.options, before.here)
    return Inventory.of(hash_footage(workspace, dataset, listing.clips, location), before.elsewhere)


def write_inventory(workspace: Workspace, dataset: str, inventory: Inventory) -> bool:
    """Writes the inventory, and remembers which of its clips are on this machine. Returns whether it changed."""
    changed = write_text(workspace.inventory(dataset), inventory_text(inventory.clips))
    write_json(workspace.listed(dataset), [clip.clip_id for clip in inventory.here])
    return changed


def recorded_inventory(workspace: Workspace, dataset: str) -> Inventory:
    """Returns the inventory's clips, by where they were. Until this machine has listed any, it should have them all."""
    clips, listed = recorded_clips(workspace, dataset), workspace.listed(dataset)
    if not listed.exists():
        return Inventory(clips, [])
    here = set(json.loads(listed.read_bytes()))
    return Inventory([c for c in clips if c.clip_id in here], [c for c in clips if c.clip_id not in here])


def recorded_clips(workspace: Workspace, dataset: str) -> list[Clip]:
    """Returns the clips in the dataset's inventory, or none if it has no inventory."""
    try:
        return read_inventory(workspace.inventory(dataset))
    except FileNotFoundError:
        return []
    except (TypeError, ValueError) as error:  # Writing it anew would drop the clips of other machines.
        raise InputError(
            f"{workspace.inventory(dataset)} is damaged. After a merge conflict, run `operabench merge`. "
            "Otherwise restore it from git, or delete it."
        ) from error


def read_footage(layout: str, location: Path, options: Mapping[str, str], recorded: Sequence[Clip]) -> Listing:
    """Runs the layout, retrying while any of the footage, or of the `recorded` clips, is unreachable."""

    def attempt() -> Listing:
        try:
            listing = read_layout(layout, location, options)
        except InputError:
            # An unmounted disk can also show as a folder with no clips.
            require_reachable(recorded, [], dataset_root(location))
            raise
        require_reachable(recorded, listing.clips, dataset_root(location))
        return listing

    return with_retries(attempt)


def hash_footage(workspace: Workspace, dataset: str, clips: Sequence[Clip], location: Path) -> list[Clip]:
    return with_hashes(clips, dataset_root(location), workspace.cache("hashes") / f"footage-{dataset}.json")


def source_clips(workspace: Workspace, study: Study, dataset: str) -> tuple[list[Clip], Path]:
    """Returns the clips before any forging, and the folder that their paths are relative to. It may not exist."""
    if study.datasets[dataset].render:
        return read_inventory(workspace.rendered(dataset) / CLIP_LIST), workspace.rendered(dataset)
    location = workspace.location(dataset)
    return read_inventory(workspace.inventory(dataset)), dataset_root(
        location
    ) if location else workspace.local / "absent"
