"""`operabench cache`."""

from rich.filesize import decimal

from assets.study.caches import CACHES, prune_caches, size_of
from assets.study.workspace import Workspace
from operadata.common.errors import InputError


def cache(prune: bool, older_than: float | None) -> None:
    if older_than is not None and not prune:
        raise InputError("`--older-than` needs `--prune`.")
    workspace = Workspace.find()
    if prune:
        before = size_of(workspace.cache(""))
        prune_caches(workspace, older_than)
        print(f"Freed {decimal(max(0, before - size_of(workspace.cache(''))))}. What remains:")
    for kind, contents in CACHES.items():
        print(f"{kind:<8}{decimal(size_of(workspace.cache(kind))):>10}  {contents}")
    versions = decimal(size_of(workspace.root / ".dvc" / "cache"))
    print(f"{'dvc':<8}{versions:>10}  every version of the outputs, in .dvc/cache; `dvc gc` removes old ones")
