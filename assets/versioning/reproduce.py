"""Runs one stage through DVC."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from assets.graph.graph import Graph
from assets.versioning.handoff import StageFailed, dvc_repro
from assets.versioning.preflight import check_stages
from assets.versioning.staleness import Record, read_records
from operadata.common.errors import InputError
from operadata.common.scratch import locked

CRASH_LINES = 20

type Log = Callable[[str], object]


def reproduce(graph: Graph, name: str, log: Log, on_start: Callable[[], object]) -> tuple[Record, bool]:
    """Brings the stage up to date. Returns DVC's record of it, and whether it had to run.

    Raises `InputError` for an error that the user can mend, and `StageFailed`, with the last output, for a crash.
    """
    with _exclusive(graph, name, log):
        records = read_records(graph, graph.with_ancestors([name]))
        # `dvc repro --single-item` would build on stale ancestors, and record the result as fresh.
        if behind := [other for other, record in records.items() if other != name and record.reasons]:
            raise InputError(f"It depends on stale stages. Run these first, or with it: {', '.join(behind)}.")
        if not records[name].reasons:
            return records[name], False
        check_stages(graph, [name])
        on_start()
        _run_dvc(graph, name, log)
        return read_records(graph, [name])[name], True


@contextmanager
def _exclusive(graph: Graph, name: str, log: Log) -> Iterator[None]:
    """Waits until no other run is writing this stage's inputs, or is using its outputs.

    Every process takes its locks in the graph's order, so this cannot deadlock.
    """
    with ExitStack() as stack:
        for stage in graph.with_ancestors([name]):
            path, shared = graph.workspace.local / "locks" / stage, stage != name
            try:
                stack.enter_context(locked(path, wait=False, shared=shared))
            except BlockingIOError:
                log(f"waiting for another run, which is using {stage}")
                stack.enter_context(locked(path, shared=shared))
        yield


def _run_dvc(graph: Graph, name: str, log: Log) -> None:
    failure = graph.workspace.failure(name)
    failure.unlink(missing_ok=True)
    last_lines = deque[str](maxlen=CRASH_LINES)
    try:
        with closing(dvc_repro(graph.workspace.root, graph.stages[name])) as lines:
            for line in lines:
                last_lines.append(line)
                if line.strip() and not failure.exists():
                    log(line.strip())
    except StageFailed as error:
        if failure.exists():
            raise InputError(failure.read_text(encoding="utf-8")) from None
        raise StageFailed("".join([*last_lines, str(error)]).rstrip()) from None
