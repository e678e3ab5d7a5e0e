"""What the stages that extract have in common."""

from collections.abc import Sequence
from pathlib import Path

from assets.code import code_of
from assets.footage import CLIP_LIST, face_models, source_clips
from assets.study import Study
from assets.workspace import Workspace
from operadata.clips import Clip
from operadata.extraction.dataset import extract_dataset
from operadata.extraction.job import Extraction, Faces
from operadata.files import digest
from operadata.inventory import read_inventory
from operadata.review import Exclusions, read_exclusions
from operadata.settings import Sampling


def clips_to_extract(workspace: Workspace, study: Study, dataset: str) -> tuple[list[Clip], Path, Exclusions]:
    """The clips after any forging, the folder that their paths start from, and what a person has ruled out."""
    if study.datasets[dataset].built:
        clips, root = read_inventory(workspace.data(dataset) / "videos" / CLIP_LIST), workspace.data(dataset)
    else:
        clips, root = source_clips(workspace, study, dataset)
    return clips, root, read_exclusions(workspace.exclusions(dataset), {clip.clip_id for clip in clips})


def extraction_job(
    workspace: Workspace, study: Study, dataset: str, protocols: Sequence[str], embed: bool
) -> Extraction:
    settings, models, models_hash = face_models(workspace, study, dataset)
    samplings = tuple(sorted({study.protocols[name].frames for name in protocols} or {Sampling()}, key=repr))
    return Extraction(Faces(settings, models), samplings, extraction_version(models_hash), embed)


def extraction_version(models_hash: str | None) -> str:
    return digest(code_of(extract_dataset.__module__).fingerprint(), models_hash)
