"""The `extract` command, which writes Parquet tables from footage without a workspace."""

from collections.abc import Sequence
from pathlib import Path

from assets.stages.shared.extraction import extraction_version
from operadata.common.errors import InputError
from operadata.common.files import remove
from operadata.extraction.dataset import extract_dataset
from operadata.extraction.job import Extraction, Faces
from operadata.faces.devices import face_gpus
from operadata.faces.packs import fetch_pack, pack_hash
from operadata.layouts import dataset_root, detect_layout, loose_clips, read_layout
from operadata.layouts.inventory import with_hashes
from operadata.media.formats import kind_of
from operadata.settings import FaceSettings, Sampling

WORK = ".unfinished"
"""A cache inside the output folder. It lets an interrupted extraction resume, and is deleted at the end."""


def extract(
    paths: Sequence[Path], out: Path, detector: str, face_models: str | None, frames: int, windows: bool
) -> None:
    if out.exists() and any(out.iterdir()) and not ((out / "clips.parquet").exists() or (out / WORK).exists()):
        raise InputError(f"{out} holds other files. Name a new folder, or one from an earlier extraction.")
    if len(paths) == 1 and (paths[0].is_dir() or not kind_of(paths[0])):
        root, listing = dataset_root(paths[0]), read_layout(detect_layout(paths[0]), paths[0])
    else:
        root, listing = loose_clips(paths)
    settings = FaceSettings.model_validate({"detector": detector, **({"models": face_models} if face_models else {})})
    models = fetch_pack(settings.models, Path.cwd()) if detector == "insightface" else None
    version = extraction_version(pack_hash(models) if models else None)
    faces = Faces(settings, models, face_gpus() if models else ())
    job = Extraction(faces, (Sampling(count=frames, windows=windows),), version)
    clips = with_hashes(listing.clips, root, out / WORK / "hashes.json")
    summary = extract_dataset(clips, root, out, out / WORK, job)
    remove(out / WORK)
    print(*listing.notes, *summary.lines(), f"Tables: {out}", sep="\n")
    if not summary.clips:
        raise InputError(f"No clip could be used. {out / 'rejects.parquet'} says why.")
