"""What Dagster loads: the definitions of the workspace that holds the current directory."""

from assets.graph.graph import Graph
from assets.study.workspace import Workspace
from dagster_project.build import build_definitions

defs = build_definitions(Graph.of(Workspace.find()))
