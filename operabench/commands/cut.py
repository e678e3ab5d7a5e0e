"""The `cut` command, which turns whole recordings into a manifest."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from assets.study.parameters import Compute
from assets.study.workspace import Workspace
from operadata.common import cluster
from operadata.common.errors import InputError
from operadata.cutting.appearances import people_file
from operadata.cutting.archive import cut_archive
from operadata.faces.config import Faces
from operadata.faces.devices import face_gpus
from operadata.faces.packs import fetch_pack
from operadata.settings import FaceSettings


def cut(paths: Sequence[Path], out: Path, face_models: str | None, ray_address: str | None) -> None:
    settings, pack, base, compute = _defaults()
    settings = settings.model_copy(update={"detector": "insightface", "models": face_models or settings.models})
    models = fetch_pack(face_models, Path.cwd()) if face_models else fetch_pack(pack, base)
    with cluster.using(ray_address or compute.ray_address):
        account = cut_archive(paths, out, Faces(settings, models, face_gpus(compute.device, compute.gpus)))
    print(*account.lines(), sep="\n")
    if not account.appearances:
        raise InputError("No usable face was found.")
    quoted = shlex.quote(str(out))
    print(f"Wrote {out}, and {people_file(out)}, which keeps your edits. Next:")
    print(f"  operabench people {quoted}\n  operabench add NAME {quoted}")


def _defaults() -> tuple[FaceSettings, str, Path, Compute]:
    """Returns the face settings, the pack, the folder it is relative to and the devices, from any workspace."""
    for workspace in Workspace.around(Path.cwd()):
        from assets.graph.graph import Graph
        from assets.study.tools import local_pack

        study = Graph.of(workspace).study
        return study.faces, local_pack(workspace, study.faces.models), workspace.root, study.compute
    return FaceSettings(), FaceSettings().models, Path.cwd(), Compute()
