"""Extracts a dataset's crops, sound and motion."""

from collections.abc import Sequence

from assets.code import code_of
from assets.footage import CLIP_LIST, face_models, source_clips
from assets.study import Study
from assets.workspace import Workspace
from operadata.errors import InputError
from operadata.extraction.dataset import extract_dataset
from operadata.extraction.job import Extraction, Faces
from operadata.files import digest
from operadata.inventory import read_inventory
from operadata.progress import say
from operadata.review import read_exclusions
from operadata.settings import Sampling


def run(workspace: Workspace, study: Study, dataset: str, protocols: Sequence[str], embed: bool) -> None:
    out = workspace.data(dataset)
    if study.datasets[dataset].built:
        clips, root = read_inventory(out / "videos" / CLIP_LIST), out
    else:
        clips, root = source_clips(workspace, study, dataset)
    settings, models, models_hash = face_models(workspace, study, dataset)
    samplings = tuple(sorted({study.protocols[name].frames for name in protocols} or {Sampling()}, key=repr))
    job = Extraction(Faces(settings, models), samplings, extraction_version(models_hash), embed)
    exclusions = read_exclusions(workspace.exclusions(dataset), {clip.clip_id for clip in clips})
    summary = extract_dataset(clips, root, out, workspace.cache("extract"), job, exclusions)
    say(*summary.lines())
    if not summary.clips:
        raise InputError(f"no clip of {dataset} can be used. {workspace.relative(out)}/rejects.parquet says why.")


def extraction_version(models_hash: str | None) -> str:
    return digest(code_of(extract_dataset.__module__).fingerprint(), models_hash)
