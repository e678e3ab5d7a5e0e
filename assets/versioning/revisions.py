"""Reads a workspace's files as they were in a git commit, whether git or DVC keeps them."""

import subprocess
from functools import cached_property
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from assets.study.params_file import read_yaml
from assets.study.workspace import LOCK, Workspace
from operadata.common.errors import InputError


def git(workspace: Workspace, *arguments: str) -> bytes | None:
    """Returns what the git command prints, or None if it fails."""
    done = subprocess.run(["git", *arguments], cwd=workspace.root, capture_output=True)
    return None if done.returncode else done.stdout


def commit_of(workspace: Workspace, name: str) -> str | None:
    """Returns the hash of the commit that a branch, a tag or any other name of git's refers to."""
    found = git(workspace, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    return found.decode().strip() if found else None


class Revision:
    """A commit of the workspace or, without a name, its files as they are now."""

    def __init__(self, workspace: Workspace, name: str | None = None) -> None:
        self.workspace, self.name = workspace, name or "the workspace"
        self.commit = commit_of(workspace, name) if name else None
        if name and not self.commit:
            raise InputError(f"git has no commit, branch or tag called {name!r}.")

    @cached_property
    def stages(self) -> dict[str, Any]:
        """The entries of its `dvc.lock`, by stage."""
        if self.commit:
            lock = YAML(typ="safe").load(git(self.workspace, "show", f"{self.commit}:./{LOCK}") or b"")
        else:
            lock = read_yaml(path) if (path := self.workspace.root / LOCK).exists() else None
        return (lock or {}).get("stages", {})

    @cached_property
    def outputs(self) -> dict[str, str]:
        """The hash of each output that its `dvc.lock` records, by path."""
        return {path: md5 for entry in self.stages.values() for path, md5 in hashes_in(entry, "outs").items()}

    def fetch(self, output: str, folder: Path) -> Path:
        """Returns the output's path. A commit's is first copied under `folder`, from DVC's cache or remote."""
        from dvc.exceptions import DvcException

        if not self.commit:
            return self.workspace.root / output
        (folder / output).parent.mkdir(parents=True, exist_ok=True)
        try:
            self._files.get(f"/{output}", str(folder / output), recursive=True)
        except (DvcException, FileNotFoundError) as error:
            raise InputError(
                f"{output} of {self.name} is neither in DVC's cache nor on its remote. Whoever made it must `dvc push`."
            ) from error
        return folder / output

    @cached_property
    def _files(self) -> Any:
        from dvc.api import DVCFileSystem
        from dvc.repo import Repo

        with Repo(str(self.workspace.root)) as repo:  # The commit may be older than the remote.
            config = {section: repo.config[section] for section in ("core", "remote")}
        return DVCFileSystem(str(self.workspace.root), rev=self.commit, config=config)


def hashes_in(entry: dict[str, Any], section: str) -> dict[str, str]:
    """Returns the hashes of a lock entry's `deps` or `outs`, by path."""
    return {file["path"]: file.get("md5", "") for file in entry.get(section, ())}
