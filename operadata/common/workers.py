"""Running tasks in worker processes, on this machine or on a Ray cluster, with retries."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any

from operadata.common import cluster
from operadata.common.errors import ClipError, TransientError
from operadata.common.local_pool import LocalPool
from operadata.common.pool import Devices, Pool, Task

RETRY_DELAYS_S: tuple[float, ...] = (2, 10)
"""The pause before each further attempt."""


def open_pool(devices: Devices | None = None) -> closing[Pool]:
    """Returns a context manager for the workers, which are the cluster's if one is in use."""
    return closing(cluster.RayPool(devices) if cluster.in_use() else LocalPool(devices))


def run_tasks[T](
    pool: Pool, work: Callable[[T], Any], items: Sequence[T], timeout_s: Callable[[T], float | None] | None = None
) -> Iterator[tuple[int, Any]]:
    """Calls `work` on every item, and yields each position with its result as soon as it is known.

    A crash, a time-out or an OSError is retried, and the result is a `TransientError` if it fails every time.
    A `ClipError` is a result too. Any other exception, and a full disk, is raised here.
    """
    waiting, retries, unfinished = deque(range(len(items))), Counter[int](), len(items)
    while unfinished:
        while waiting and pool.has_room():
            position = waiting.popleft()
            item, delay_s = items[position], (0, *RETRY_DELAYS_S)[retries[position]]
            pool.submit(position, Task(work, item, timeout_s(item) if timeout_s else None, delay_s))
        position, result = pool.wait()
        if isinstance(result, TransientError) and retries[position] < len(RETRY_DELAYS_S):
            retries[position] += 1
            waiting.appendleft(position)
        elif isinstance(result, Exception) and not isinstance(result, (ClipError, TransientError)):
            raise result
        else:
            unfinished -= 1
            yield position, result
