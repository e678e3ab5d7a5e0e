"""Having DVC run one stage."""

import subprocess
import sys
import time
from contextlib import suppress

import psutil

from assets.graph.graph import Graph
from assets.study.environment import tool_environment
from assets.versioning.preflight import check_stages
from assets.versioning.staleness import read_records
from operadata.common.errors import InputError
from operadata.common.progress import say


def reproduce(graph: Graph, name: str, heading: str = "") -> bool:
    """Brings the stage up to date, and says whether it had to run."""
    records = read_records(graph, graph.with_ancestors([name]))
    # `dvc repro -s` would build on stale ancestors, and record the result as fresh.
    if behind := [other for other, record in records.items() if other != name and record.reasons]:
        raise InputError(f"It depends on stale stages. Run these first, or with it: {', '.join(behind)}.")
    if not records[name].reasons:
        return False
    check_stages(graph, [name])
    print(heading or name, file=sys.stderr, flush=True)
    started = time.monotonic()
    failure = graph.workspace.failure(name)
    failure.unlink(missing_ok=True)
    # Without --wait-for-lock, a stage that ends while another holds DVC's lock goes unrecorded.
    command = [sys.executable, "-P", "-m", "dvc", "--wait-for-lock", "repro", "--single-item", name]
    # Stages and DVC's errors write to stderr. Its stdout is advice on git.
    with psutil.Popen(command, cwd=graph.workspace.root, env=tool_environment(), stdout=subprocess.DEVNULL) as process:
        try:
            status = process.wait()
        except BaseException:
            _stop(process)
            raise
    if status:
        raise InputError(failure.read_text(encoding="utf-8") if failure.exists() else "It failed; its log says why.")
    say(f"done in {time.monotonic() - started:.0f} s")
    return True


def _stop(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        for member in [*process.children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                member.terminate()
