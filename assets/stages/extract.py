"""Extracts a dataset's crops, sound and motion."""

from collections.abc import Sequence

from assets.extraction import clips_to_extract, extraction_job
from assets.study import Study
from assets.workspace import Workspace
from operadata.errors import InputError
from operadata.extraction.dataset import extract_dataset
from operadata.progress import say


def run(
    workspace: Workspace, study: Study, dataset: str, lender: str | None, protocols: Sequence[str], embed: bool
) -> None:
    out = workspace.data(dataset)
    clips, root, exclusions = clips_to_extract(workspace, study, dataset, lender)
    job = extraction_job(workspace, study, dataset, protocols, embed)
    summary = extract_dataset(clips, root, out, workspace.cache("extract"), job, exclusions)
    say(*summary.lines())
    if not summary.clips:
        raise InputError(f"no clip of {dataset} can be used. {workspace.relative(out)}/rejects.parquet says why.")
