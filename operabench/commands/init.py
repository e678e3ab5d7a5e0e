"""`operabench init`."""

import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import yaml

from assets.graph.graph import Graph
from assets.study.environment import tool_environment
from assets.study.params_file import check_study, edit_params
from assets.study.tools import PACKS, record_tool
from assets.study.workspace import PARAMS, Workspace
from assets.versioning.sync import sync
from detectors.recipe import recipe_types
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
PARENTS = {
    "han-multimodal": {"start_from": "han-visual", "sync_from": "av-sync"},
    "mouth-dynamics": {"start_from": "mouth", "dynamics_from": "dynamics"},
}
"""The detectors that build on others, with the parameter that names each."""


def init(folder: Path, study: str, face_models: str | None, detectors: Sequence[str] | None = None) -> None:
    """Makes a workspace with the named study or, if `detectors` are given, with a short study of those."""
    if folder.exists() and any(entry.name not in (".git", ".venv") for entry in folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder for the workspace.")
    params = _study_of(detectors) if detectors else (TEMPLATES / f"{study}.yaml").read_text(encoding="utf-8")
    workspace = Workspace(folder.resolve())
    if face_models and (Path(face_models).is_dir() or Path(face_models).name != face_models):
        pack = fetch_pack(face_models, Path.cwd()).resolve()
        face_models = pack.name
        record_tool(workspace, PACKS, pack.name, str(pack))
    folder.mkdir(parents=True, exist_ok=True)
    for command in (["git", "init", "--quiet"], [sys.executable, "-P", "-m", "dvc", "init", "--quiet"]):
        if subprocess.run(command, cwd=folder, env=tool_environment()).returncode:
            raise InputError(f"`{shlex.join(command)}` failed in {folder}.")
    for template, name in (FILES | {"dvc-config": ".dvc/config"}).items():
        write_text(folder / name, (TEMPLATES / template).read_text(encoding="utf-8"))
    write_text(folder / PARAMS, params)
    if face_models:
        edit_params(folder / PARAMS, lambda params: params["faces"].update(detector="insightface", models=face_models))
    made = f"a study of {', '.join(detectors)}" if detectors else f"the {study} study"
    print(f"Made {made} in {folder}.")
    _print_next_steps(sync(workspace)[0])


def _study_of(detectors: Sequence[str]) -> str:
    """Returns the text of a `params.yaml` with one recipe for each detector, and for those that it builds on."""
    recipes: dict[str, dict[str, str]] = {}
    for name in detectors:
        if name not in recipe_types():
            raise InputError(f"{name!r} is not a detector that can be trained: {', '.join(sorted(recipe_types()))}.")
        parents = PARENTS.get(name, {})
        recipes |= {parent: {"detector": parent} for parent in parents.values()} | {name: {"detector": name} | parents}
    lines = [
        f"  {name}: {yaml.safe_dump(values, default_flow_style=True, sort_keys=False)}"
        for name, values in recipes.items()
    ]
    text = (TEMPLATES / "own.yaml").read_text(encoding="utf-8")
    text += f"recipes:\n{''.join(lines)}\nruns:\n  main: [{', '.join(detectors)}]\n"
    check_study(yaml.safe_load(text), Path(PARAMS))
    return text


def _print_next_steps(graph: Graph) -> None:
    study = graph.study
    weights = sorted({recipe.weights for recipe in study.recipes.values() if recipe.weights})
    if weights:
        print(f"Weights, downloaded from Hugging Face when first needed: {', '.join(weights)}")
    if study.faces.detector == "insightface":
        print(f"Face models: {study.faces.models}")
    wanted = [name for name, dataset in study.datasets.items() if not dataset.render]
    print("Next, in that folder:")
    for name in wanted:
        print(f"  operabench add {name} PATH")
    if not study.datasets:
        if any("pretrain" in recipe.roles for recipe in study.recipes.values()):
            print("  operabench add NAME PATH --role pretrain   # optional: footage to pretrain on")
        print("  operabench add NAME PATH                   # the footage to train and test on")
    print("  operabench run")
