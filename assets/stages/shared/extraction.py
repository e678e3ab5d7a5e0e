"""Lists the clips and builds the settings for the `extract` and `recompress` stages."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from assets.study.footage import source_clips
from assets.study.parameters import Study
from assets.study.tools import face_models
from assets.study.workspace import Workspace
from assets.versioning.fingerprints import VERSIONS
from operadata.clips import FAKE, Clip
from operadata.common.files import digest
from operadata.extraction.job import Extraction, Faces
from operadata.faces.devices import face_gpus
from operadata.layouts.exclusions import Exclusions, read_exclusions
from operadata.layouts.inventory import CLIP_LIST, read_inventory


def clips_to_extract(
    workspace: Workspace, study: Study, dataset: str, lender: str | None
) -> tuple[list[Clip], Callable[[Clip], Path], Exclusions]:
    """Returns the clips after any forging, a function that gives each clip's root folder, and the exclusions."""
    clips, root = _own_clips(workspace, study, dataset)
    theirs, their_root = source_clips(workspace, study, lender) if lender else ([], root)
    lent = {clip.clip_id: clip for clip in (_borrowed(clip, lender) for clip in theirs if clip.label == FAKE)}
    clips += lent.values()
    exclusions = read_exclusions(workspace.exclusions(dataset), {clip.clip_id for clip in clips})
    if lender:
        inherited = read_exclusions(workspace.exclusions(lender), {clip.clip_id for clip in theirs})
        exclusions.clips |= {f"{lender}:{name}": reason for name, reason in inherited.clips.items()}
        for name, frames in inherited.frames.items():
            exclusions.frames.setdefault(f"{lender}:{name}", {}).update(frames)
    return clips, lambda clip: their_root if clip.clip_id in lent else root, exclusions


def _own_clips(workspace: Workspace, study: Study, dataset: str) -> tuple[list[Clip], Path]:
    if study.datasets[dataset].built:
        return read_inventory(workspace.data(dataset) / "videos" / CLIP_LIST), workspace.data(dataset)
    return source_clips(workspace, study, dataset)


def _borrowed(clip: Clip, lender: str | None) -> Clip:
    """Returns another dataset's fake with that dataset's name prefixed to its ids. Its `path` is unchanged."""
    names = {
        key: f"{lender}:{value}"
        for key in ("clip_id", "identity", "donor", "source", "driver")
        if (value := getattr(clip, key))
    }
    return replace(clip, **names)  # type: ignore[arg-type]


def extraction_job(
    workspace: Workspace, study: Study, dataset: str, protocols: Sequence[str], embed: bool
) -> Extraction:
    settings, models, models_hash = face_models(workspace, study, dataset)
    faces = Faces(settings, models, face_gpus(study.compute.device, study.compute.gpus) if models else ())
    return Extraction(faces, study.samplings(protocols), extraction_version(models_hash), embed)


def extraction_version(models_hash: str | None) -> str:
    """Returns the part of the cache key that covers the code's version and the face models."""
    return digest(VERSIONS["extract"], models_hash)
