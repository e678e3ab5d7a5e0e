"""Re-encodes a dataset's test clips at each level of the `crf` condition, and extracts them again."""

from collections.abc import Sequence
from dataclasses import replace

from assets.stages.shared.extraction import clips_to_extract, extraction_job
from assets.stages.shared.reuse import earlier_outputs
from assets.stages.shared.splits import read_splits
from assets.study.parameters import Study
from assets.study.workspace import Workspace
from detectors.data.conditions import Condition
from operadata.common.files import atomic_write
from operadata.common.progress import say
from operadata.extraction.dataset import extract_dataset


def run(
    workspace: Workspace,
    study: Study,
    dataset: str,
    lender: str | None,
    protocols: Sequence[str],
    conditions: Sequence[Condition],
) -> None:
    splits = [read_splits(workspace, protocol, [dataset]) for protocol in protocols]
    tested = {clip_id for rows in splits for clip_id in rows["clip_id"][rows["split"] == "test"]}
    clips, root, exclusions = clips_to_extract(workspace, study, dataset, lender)
    clips = [clip for clip in clips if clip.clip_id in tested]
    job = extraction_job(workspace, study, dataset, protocols, embed=False)
    folder = workspace.recompressed(dataset)
    with earlier_outputs(workspace, "recompress", dataset) as earlier, atomic_write(folder) as out:
        for condition in conditions:
            cache, at_level = workspace.cache("extract"), replace(job, crf=condition.crf)
            reusable = [data / folder.name / condition.name for data in earlier]
            summary = extract_dataset(clips, root, out / condition.name, cache, at_level, exclusions, reusable)
            say(*(f"CRF {condition.crf}: {line}" for line in summary.lines()))
