"""Per-clip work in processes that can be killed, so that one file cannot hang or crash a whole run."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import Any, TypeVar

from pebble import ProcessExpired, ProcessPool

from operadata.errors import ClipError
from operadata.progress import progress

T = TypeVar("T")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_each(
    work: Callable[[T], None],
    items: Sequence[T],
    what: str,
    timeout_s: Callable[[T], float],
    processes: int | None = None,
) -> dict[int, ClipError]:
    """Calls `work` on every item, and returns the failures by position. Errors other than `ClipError` stop the run."""
    failures: dict[int, ClipError] = {}
    if not items:
        return failures
    processes = min(processes or cores(), len(items))
    pool = ProcessPool(processes, initializer=_start_worker, context=multiprocessing.get_context("forkserver"))
    waiting = enumerate(items)
    running: dict[Future[Any], int] = {}
    try:
        for _ in progress(range(len(items)), what, "clip"):
            for position, item in islice(waiting, 2 * processes - len(running)):
                running[pool.schedule(work, [item], timeout=timeout_s(item))] = position
            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
            position = running.pop(future)
            try:
                future.result()
            except ClipError as error:
                failures[position] = error
            except TimeoutError:
                failures[position] = ClipError("timed out", f"not done after {timeout_s(items[position]):.0f} s")
            except ProcessExpired as error:
                failures[position] = ClipError("crashed", f"its worker ended with status {error.exitcode}")
    finally:
        pool.stop()
        pool.join()
    return failures


def _start_worker() -> None:
    import cv2
    from threadpoolctl import threadpool_limits

    # One thread each: the workers fill the cores, and results then do not depend on how many there are.
    os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)
    cv2.setNumThreads(1)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
