"""Extracts a dataset's crops, sound and motion."""

from collections.abc import Sequence

from assets.stages.shared.extraction import clips_to_extract, extraction_job
from assets.stages.shared.reuse import earlier_outputs
from assets.study.parameters import Study
from assets.study.workspace import Workspace
from operadata.common.errors import InputError
from operadata.common.progress import say
from operadata.extraction.dataset import extract_dataset


def run(
    workspace: Workspace, study: Study, dataset: str, lender: str | None, protocols: Sequence[str], embed: bool
) -> None:
    out = workspace.data(dataset)
    clips, root, exclusions = clips_to_extract(workspace, study, dataset, lender)
    job = extraction_job(workspace, study, dataset, protocols, embed)
    with earlier_outputs(workspace, "extract", dataset) as earlier:
        summary = extract_dataset(clips, root, out, workspace.cache("extract"), job, exclusions, earlier)
    say(*summary.lines())
    if not summary.clips:
        raise InputError(f"no clip of {dataset} can be used. {workspace.relative(out)}/rejects.parquet says why.")
