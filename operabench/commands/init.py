"""`operabench init`."""

import shlex
import subprocess
import sys
from pathlib import Path

from assets.graph.graph import Graph
from assets.study.environment import tool_environment
from assets.study.params_file import edit_params
from assets.study.tools import PACKS, record_tool
from assets.study.workspace import PARAMS, Workspace
from assets.versioning.sync import sync
from operadata.common.errors import InputError
from operadata.common.files import write_text
from operadata.faces.packs import fetch_pack

TEMPLATES = Path(__file__).parent.parent / "templates"
FILES = {
    "gitignore": ".gitignore",
    "dvcignore": ".dvcignore",
    "gitattributes": ".gitattributes",
    "dagster.yaml": "dagster.yaml",
    "dg.toml": "dg.toml",
    "definitions": "definitions.py",
}


def init(folder: Path, study: str, face_models: str | None) -> None:
    if folder.exists() and any(entry.name not in (".git", ".venv") for entry in folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder for the workspace.")
    workspace = Workspace(folder.resolve())
    if face_models and (Path(face_models).is_dir() or Path(face_models).name != face_models):
        pack = fetch_pack(face_models, Path.cwd()).resolve()
        face_models = pack.name
        record_tool(workspace, PACKS, pack.name, str(pack))
    folder.mkdir(parents=True, exist_ok=True)
    for command in (["git", "init", "--quiet"], [sys.executable, "-P", "-m", "dvc", "init", "--quiet"]):
        if subprocess.run(command, cwd=folder, env=tool_environment()).returncode:
            raise InputError(f"`{shlex.join(command)}` failed in {folder}.")
    for template, name in (FILES | {"dvc-config": ".dvc/config", f"{study}.yaml": PARAMS}).items():
        write_text(folder / name, (TEMPLATES / template).read_text(encoding="utf-8"))
    if face_models:
        edit_params(folder / PARAMS, lambda params: params["faces"].update(detector="insightface", models=face_models))
    print(f"Made the {study} study in {folder}.")
    _print_next_steps(sync(workspace)[0])


def _print_next_steps(graph: Graph) -> None:
    study = graph.study
    weights = sorted({recipe.weights for recipe in study.recipes.values() if recipe.weights})
    print(f"Weights, downloaded from Hugging Face when first needed: {', '.join(weights)}")
    if study.faces.detector == "insightface":
        print(f"Face models: {study.faces.models}")
    wanted = [name for name, dataset in study.datasets.items() if not dataset.render]
    print("Next, in that folder:")
    for name in wanted:
        print(f"  operabench add {name} PATH")
    if not study.datasets:
        print("  operabench add NAME PATH --role pretrain   # optional: footage to pretrain on")
        print("  operabench add NAME PATH                   # the footage to train and test on")
    print("  operabench run")
