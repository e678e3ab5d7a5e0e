"""The `locate` command, which records where the face models or a generator are on this machine."""

from pathlib import Path

from assets.graph.graph import Graph
from assets.graph.stage import FACE_MODELS
from assets.study.tools import GENERATORS, PACKS, local_generator, record_tool
from assets.study.workspace import Workspace
from assets.versioning.dvc_files import recorded_code
from assets.versioning.sync import sync
from operadata.common.errors import InputError
from operadata.faces.packs import fetch_pack
from operadata.forgers import registry


def locate(name: str, folder: Path, python: str | None, checkpoint: str | None) -> None:
    workspace, path = Workspace.find(), str(folder.expanduser().resolve())
    study, before = Graph.of(workspace).study, recorded_code(workspace).get(name)
    generators = list(filter(registry.is_external, registry.forger_names(study.generators)))
    if name == FACE_MODELS:
        if python or checkpoint:
            raise InputError("--python and --checkpoint are for generators, not for face models.")
        record_tool(workspace, PACKS, study.faces.models, str(fetch_pack(path, workspace.root)))
    elif name in generators:
        known = local_generator(workspace, study, name)
        paths = {"checkout": path, "python": python or known.python, "checkpoint": checkpoint or known.checkpoint}
        registry.locate(name, known.model_copy(update=paths), workspace.root)
        record_tool(workspace, GENERATORS, name, paths)
    else:
        raise InputError(f"{name!r} is not one of: {', '.join([FACE_MODELS, *generators])}.")
    sync(workspace)
    print(f"{name}: {path}")
    if before and recorded_code(workspace).get(name, before) != before:
        print("Its files differ from those that the study used, so what they made is now stale.")
    elif before:
        print("Its files are those that the study used.")
