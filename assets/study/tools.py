"""Finds and hashes the face models and external generators. Their paths are local to each machine."""

import json
from pathlib import Path
from typing import Any

from assets.study.parameters import Study
from assets.study.workspace import Workspace
from operadata.common.files import digest, write_json
from operadata.common.hashing import cached_hashes
from operadata.faces.packs import fetch_pack, pack_folder
from operadata.forgers.registry import generator_files
from operadata.settings import FaceSettings, Generator

PACKS, GENERATORS = "face-models", "generators"
"""The two sections of `.operabench/tools.json`."""


def record_tool(workspace: Workspace, section: str, name: str, paths: str | dict[str, str | None]) -> None:
    """Records where a pack of face models, or the parts of a generator, are on this machine."""
    tools = _recorded(workspace)
    tools.setdefault(section, {})[name] = paths
    write_json(workspace.local / "tools.json", tools)


def local_pack(workspace: Workspace, models: str) -> str:
    """Returns the folder that this machine has recorded for the pack `models`, or else `models` itself."""
    return _recorded(workspace).get(PACKS, {}).get(models, models)


def fetch_face_models(workspace: Workspace, study: Study) -> Path:
    return fetch_pack(local_pack(workspace, study.faces.models), workspace.root)


def face_models(workspace: Workspace, study: Study, dataset: str) -> tuple[FaceSettings, Path | None, str | None]:
    """Returns the dataset's face detection settings, the folder of face models and that folder's hash."""
    if study.datasets[dataset].render:
        return study.faces.model_copy(update={"detector": "given"}), None, None
    if study.faces.detector != "insightface":
        return study.faces, None, None
    return study.faces, fetch_face_models(workspace, study), face_models_hash(workspace, study)


def face_models_hash(workspace: Workspace, study: Study) -> str | None:
    folder = pack_folder(local_pack(workspace, study.faces.models), workspace.root)
    return _hash_of(workspace, PACKS, sorted(folder.glob("*.onnx")))


def local_generator(workspace: Workspace, study: Study, name: str) -> Generator:
    """Returns the generator's settings from params.yaml, with the paths that this machine has recorded."""
    paths = _recorded(workspace).get(GENERATORS, {}).get(name, {})
    return study.generators.get(name, Generator()).model_copy(update=paths)


def generator_hash(workspace: Workspace, study: Study, name: str) -> str | None:
    """Returns the hash of the generator's script and weights. Raises `InputError` if they are not on this machine."""
    return _hash_of(workspace, name, generator_files(name, local_generator(workspace, study, name), workspace.root))


def _recorded(workspace: Workspace) -> dict[str, Any]:
    path = workspace.local / "tools.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def _hash_of(workspace: Workspace, name: str, files: list[Path]) -> str | None:
    hashes = cached_hashes([str(file) for file in files], workspace.root, workspace.cache("hashes") / f"{name}.json")
    return digest(list(hashes.values()))[:16] if hashes else None
