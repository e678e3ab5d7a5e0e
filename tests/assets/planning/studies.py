"""Graphs of small studies that have not been run."""

from assets.graph.graph import Graph
from assets.study.workspace import Workspace
from operadata.common.files import write_text
from operadata.layouts.inventory import inventory_text
from tests.workspaces import TINY, write_params

RENDERED = {"render": {"style": "plain", "identities": 6, "seconds": 1.0}, "forge": ["mouth-redraw"]}


def graph_of(root, inventories=(), **params):
    workspace = Workspace(root)
    (root / ".dvc").mkdir(exist_ok=True)
    for name, clips in dict(inventories).items():
        write_text(workspace.inventory(name), inventory_text(clips))
    write_params(root, TINY | {"datasets": {"singers": RENDERED}} | params)
    return Graph.of(workspace)
