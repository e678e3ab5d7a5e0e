"""Lists and hashes a dataset's footage on this machine."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from assets.study.parameters import Study
from assets.study.workspace import Workspace
from operadata.clips import Clip, Listing
from operadata.common.errors import InputError
from operadata.layouts import dataset_root, read_layout
from operadata.layouts.availability import with_retries
from operadata.layouts.inventory import CLIP_LIST, read_inventory, require_reachable, with_hashes


def require_location(workspace: Workspace, dataset: str) -> Path:
    location = workspace.location(dataset)
    if location is None:
        raise InputError(
            f"The footage of {dataset} is not on this machine. Say where it is: operabench add {dataset} PATH"
        )
    return location


def list_footage(workspace: Workspace, study: Study, dataset: str) -> Listing:
    """Lists and hashes the dataset as it is on disk now. Footage that is unreachable is an error, not a deletion."""
    location, settings = require_location(workspace, dataset), study.datasets[dataset]
    assert settings.layout
    listing = read_footage(settings.layout, location, settings.options, recorded_clips(workspace, dataset))
    return Listing(hash_footage(workspace, dataset, listing.clips, location), listing.notes)


def recorded_clips(workspace: Workspace, dataset: str) -> list[Clip]:
    """Returns the clips in the dataset's inventory, or none if it has no readable inventory."""
    try:
        return read_inventory(workspace.inventory(dataset))
    except FileNotFoundError, TypeError, ValueError:  # A damaged one, as after a merge conflict, is written anew.
        return []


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
    """Returns the clips before any forging, and the folder that their paths are relative to."""
    if study.datasets[dataset].render:
        return read_inventory(workspace.rendered(dataset) / CLIP_LIST), workspace.rendered(dataset)
    return read_inventory(workspace.inventory(dataset)), dataset_root(require_location(workspace, dataset))
