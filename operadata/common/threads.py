"""The number of cores that this process may use, and a limit on its threads."""

import os
import sys
from functools import lru_cache

from operadata.common.errors import InputError

CORES_VARIABLE = "OPERABENCH_CORES"


def cores() -> int:
    """Returns the cores that the system allows this process, or OPERABENCH_CORES if that is fewer."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    share = os.environ.get(CORES_VARIABLE) or str(allowed)
    if not share.isdecimal() or int(share) < 1:
        raise InputError(f"{CORES_VARIABLE} is {share!r}. It must be a whole number from 1.")
    return min(allowed, int(share))


@lru_cache(maxsize=1)
def limit_threads(count: int) -> None:
    """Limits OpenMP, BLAS, OpenCV and PyTorch in this process to `count` threads."""
    os.environ["OMP_NUM_THREADS"] = str(count)  # First, because libraries read it when they are imported.
    import cv2
    from threadpoolctl import threadpool_limits

    threadpool_limits(count)
    cv2.setNumThreads(count)
    if torch := sys.modules.get("torch"):  # It was imported too early to see the variable.
        torch.set_num_threads(count)
