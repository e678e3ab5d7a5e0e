"""The earlier outputs that the `forge`, `extract` and `recompress` stages reuse."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from assets.study.workspace import Workspace
from operadata.common.errors import InputError
from operadata.common.files import remove
from operadata.common.reuse import AbsentFootageError
from operadata.layouts.listing import examples


@contextmanager
def earlier_outputs(workspace: Workspace, kind: str, dataset: str) -> Iterator[list[Path]]:
    """Yields the dataset's folder, and the version of it from the other side of a merge, which may not exist."""
    merged = Workspace(workspace.merged(f"{kind}-{dataset}"))
    try:
        yield [workspace.data(dataset), merged.data(dataset)]
    except AbsentFootageError as error:
        raise InputError(
            f"The footage of {dataset} is not on this machine for {len(error.clip_ids):,} clips that have no "
            f"up-to-date outputs ({examples(error.clip_ids)}). Run `dvc pull` if a colleague has built them, "
            f"or say where the footage is: operabench add {dataset} PATH"
        ) from error
    remove(merged.root)
