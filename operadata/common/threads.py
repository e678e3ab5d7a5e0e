"""How many cores there are, and keeping a process to its share of them."""

import os
from functools import lru_cache


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@lru_cache(maxsize=1)
def limit_threads(count: int) -> None:
    import cv2
    from threadpoolctl import threadpool_limits

    os.environ["OMP_NUM_THREADS"] = str(count)
    threadpool_limits(count)
    cv2.setNumThreads(count)
