"""`operabench ui`."""

import os
import sys

from assets.study.environment import tool_environment
from assets.study.workspace import Workspace
from assets.versioning.staleness import read_records
from assets.versioning.sync import sync
from dagster_project.instance import DEFINITIONS, dagster_home, open_instance
from dagster_project.mirror import catch_up


def ui(port: int) -> None:
    workspace = Workspace.find()
    graph, _ = sync(workspace)
    with open_instance(workspace) as instance:
        catch_up(instance, graph, read_records(graph))
    home = str(dagster_home(workspace))
    print(f"Dagster is starting at http://127.0.0.1:{port}. Ctrl-C stops it.", flush=True)
    # Dagster imports from its working directory, where a user's `detectors.py` must not shadow ours.
    os.chdir(home)
    options = ["--module-name", DEFINITIONS, "--host", "127.0.0.1", "--port", str(port)]
    command = [sys.executable, "-P", "-m", "dagster", "dev", *options, "--log-level", "warning"]
    quiet = {"DAGSTER_HOME": home, "PYTHONWARNINGS": "ignore"}
    os.execve(sys.executable, command, tool_environment() | quiet)
