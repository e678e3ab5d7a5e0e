"""Per-clip work in processes that can be killed, so that one file cannot hang or crash a whole run."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import Any

from pebble import ProcessExpired, ProcessPool

from operadata.common import cluster
from operadata.common.errors import ClipError
from operadata.common.progress import progress
from operadata.common.threads import cores, limit_threads


def run_each[T](
    work: Callable[[T], None],
    items: Sequence[T],
    what: str,
    timeout_s: Callable[[T], float],
    processes: int | None = None,
) -> dict[int, ClipError]:
    """Calls `work` on every item, and returns the failures by position. Errors other than `ClipError` stop the run."""
    if not items:
        return {}
    if cluster.in_use():
        # Work that limits its processes runs a program with a machine's resources to itself.
        needs = (
            cluster.Needs(gpus=int(any("GPU" in node for node in cluster.nodes()))) if processes else cluster.Needs()
        )
        ended = cluster.outcomes(work, items, needs, timeout_s)
    else:
        ended = _locally(work, items, timeout_s, min(processes or cores(), len(items)))
    return {position: error for position, error in progress(ended, what, "clip", len(items)) if error}


def _locally[T](
    work: Callable[[T], None], items: Sequence[T], timeout_s: Callable[[T], float], processes: int
) -> Iterator[tuple[int, ClipError | None]]:
    # One thread each: the workers fill the cores, and results then do not depend on how many there are.
    pool = ProcessPool(processes, initializer=start_worker, context=multiprocessing.get_context("forkserver"))
    waiting = enumerate(items)
    running: dict[Future[Any], int] = {}
    try:
        for _ in items:
            for position, item in islice(waiting, 2 * processes - len(running)):
                running[pool.schedule(work, [item], timeout=timeout_s(item))] = position
            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
            position, failure = running.pop(future), None
            try:
                future.result()
            except ClipError as error:
                failure = error
            except TimeoutError:
                failure = ClipError("timed out", f"not done after {timeout_s(items[position]):.0f} s")
            except ProcessExpired as error:
                failure = ClipError("crashed", f"its worker ended with status {error.exitcode}")
            yield position, failure
    finally:
        pool.stop()
        pool.join()


def start_worker(threads: int = 1) -> None:
    limit_threads(threads)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
