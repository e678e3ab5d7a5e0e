"""The `merge` command, which settles a git merge's conflicts in the generated files."""

from assets.study.workspace import Workspace
from assets.versioning.merging import settle_merge
from operabench.commands.status import status


def merge() -> None:
    settled = settle_merge(Workspace.find())
    print(f"Settled {', '.join(settled) or 'no conflicts'}, and checked out the outputs. Now finish the merge in git.")
    status()
