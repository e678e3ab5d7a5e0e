"""Small workspaces, and ways to run them."""

import importlib
import json
import subprocess
import sys

import yaml

from assets.study.environment import tool_environment
from assets.study.params_file import read_params
from assets.study.workspace import PARAMS, Workspace
from assets.versioning.sync import sync
from operabench.commands.init import TEMPLATES, init

MESONET = {"detector": "mesonet", "size": 32, "epochs": 1, "batch": 8}
TINY = {
    "faces": {"detector": "given"},
    "forging": {},
    "datasets": {},
    "protocols": {"main": {"split": {"folds": 3}, "frames": {"count": 4}}},
    "recipes": {"one": MESONET, "two": MESONET | {"augment": True}},
    "runs": {"main": ["one", "two"]},
    "conditions": {"families": ["jpeg"], "levels": [3]},
    "ablations": {"augmentation": ["one", "two"]},
}


def template(name):
    return read_params(TEMPLATES / f"{name}.yaml")


def write_params(root, params):
    (root / PARAMS).write_text(yaml.safe_dump(json.loads(json.dumps(params)), sort_keys=False))


def new_workspace(root, params):
    init(root, "quick", None)
    write_params(root, params)
    return Workspace(root)


def run_here(workspace, *names):
    """Runs stages in this process, without DVC, which saves each one's start."""
    graph, _ = sync(workspace)
    for name in graph.select(names) if names else graph.stages:
        stage = graph.stages[name]
        importlib.import_module(stage.module).run(workspace, graph.study, **stage.args)
    return graph


def call(root, module, *arguments, check=True, **environment):
    command = [sys.executable, "-P", "-m", module, *map(str, arguments)]
    done = subprocess.run(command, cwd=root, env=tool_environment() | environment, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def git(root, *arguments, check=True):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, *map(str, arguments)], cwd=root, check=check, capture_output=True)


def contents(root, *folders):
    files = (file for folder in folders for file in (root / folder).rglob("*") if file.is_file())
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in files}
