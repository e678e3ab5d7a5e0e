"""The definitions that Dagster loads, for the workspace that holds the current directory."""

from assets.study.workspace import Workspace
from dagster_project.build import build_definitions
from dagster_project.marks import load_graph

defs = build_definitions(*load_graph(Workspace.find()))
