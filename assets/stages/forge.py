"""Transcodes a dataset's clips, and forges its real ones."""

from assets.stages.shared.reuse import earlier_outputs
from assets.study.footage import source_clips
from assets.study.parameters import Study
from assets.study.tools import face_models, local_generator
from assets.study.workspace import Workspace
from assets.versioning.dvc_files import recorded_code
from assets.versioning.fingerprints import VERSIONS
from operadata.common.files import digest
from operadata.common.pool import Devices
from operadata.common.progress import say
from operadata.extraction.job import Faces
from operadata.forgers.dataset import Build, forge_dataset
from operadata.forgers.job import Forging
from operadata.forgers.registry import is_external
from operadata.layouts.exclusions import read_exclusions


def run(workspace: Workspace, study: Study, dataset: str) -> None:
    clips, root = source_clips(workspace, study, dataset)
    forgers = tuple(study.datasets[dataset].forge)
    settings, models, models_hash = face_models(workspace, study, dataset)
    version = digest(VERSIONS["forge"], models_hash)
    hashes = recorded_code(workspace)  # It also has those of generators that are on other machines.
    versions = {name: hashes.get(name) or "" for name in forgers if is_external(name)}
    generators = {name: local_generator(workspace, study, name) for name in versions}
    job = Forging(Faces(settings, models), study.forging, forgers, generators, workspace.root, version, versions)
    known = {f"{prefix}{clip.clip_id}" for clip in clips for prefix in ("", *(f"{name}/" for name in forgers))}
    exclusions = read_exclusions(workspace.exclusions(dataset), known)

    def on_devices(work: Build) -> tuple[Devices, Build]:
        from assets.stages.shared.devices import with_slots  # It imports PyTorch, which only generators need.

        return with_slots(workspace, study.compute, work)

    out, cache = workspace.data(dataset), workspace.cache("forge")
    with earlier_outputs(workspace, "forge", dataset) as earlier:
        built = forge_dataset(clips, root, out, cache, job, exclusions, earlier, on_devices)
    say(f"{sum(bool(clip.built) for clip in built)} of {len(built)} clips built")
