"""The commands that should answer at once, on the paper graph. Its outputs are placeholders, recorded as fresh."""

from collections.abc import Iterator
from contextlib import chdir, redirect_stdout
from pathlib import Path

from dvc.repo import Repo

from assets.study.workspace import Workspace
from assets.versioning.sync import sync
from benchmarks.common import PACK, command
from operabench.commands.add import add
from operadata.common.files import write_text
from tests.operadata.layouts import trees


def measure(folder: Path) -> Iterator[str]:
    yield f"--help: {min(command(folder, 'operabench', '--help')[0] for _ in range(3)):.2f} s"
    yield f"detectors: {command(folder, 'operabench', 'detectors')[0]:.1f} s"
    yield f"init: {command(folder, 'operabench', 'init', 'paper', '--study', 'paper', '--face-models', PACK)[0]:.1f} s"
    workspace = Workspace(folder / "paper")
    with chdir(workspace.root), redirect_stdout(None):
        for name, dataset in sync(workspace)[0].study.datasets.items():
            footage = trees.BUILDERS[dataset.layout or "folders"](
                folder / name, lambda path: path.write_text(str(path))
            )
            add(name, footage, None, None, None, False, [])
        stages = _record_as_fresh(workspace)
    for name in ("status", "run", "sync"):
        first, *later = (command(workspace.root, "operabench", name)[0] for _ in range(2))
        assert name == "sync" or "Everything is up to date" in (workspace.root / "log").read_text()
        yield f"{name} on {stages} fresh stages: {first:.1f} s, then {min(later):.1f} s"


def _record_as_fresh(workspace: Workspace) -> int:
    graph, _ = sync(workspace)
    for path in (Path(path) for stage in graph.stages.values() for asset in stage.outputs for path in asset.paths):
        write_text(path if path.suffix else path / "file", "footage\n" if path.suffix == ".csv" else str(path))
    with Repo(".") as repo, repo.lock:
        stages = list(repo.index.stages)
        for stage in stages:
            stage.save(run_cache=False)
            for out in stage.outs:
                out.commit()
        stages[0].dvcfile.dump_stages(stages, update_pipeline=False)
    return len(stages)
