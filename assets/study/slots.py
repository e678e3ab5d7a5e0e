"""Shares this machine's devices among the models of all running stages.

A slot is a place for one model: a share of a GPU, or a fixed number of CPU cores. A model holds its slot's lock file
while it runs. Its thread count depends only on the machine, so a parallel run gives the same bytes as a serial one.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle
from pathlib import Path

import psutil

from operadata.common.scratch import locked
from operadata.common.threads import cores

MODEL_BYTES = 4 << 30
"""The memory that training one model on the CPU may take."""
POLL_S = 0.05


def cpu_slots() -> int:
    """Returns how many models run at once on the CPU. Several models on few threads beat one model on many."""
    return max(1, min(cores(), max(4, cores() // 8), psutil.virtual_memory().total // MODEL_BYTES))


@contextmanager
def lease(folder: Path, names: list[str]) -> Iterator[int]:
    """Waits until one of the named slots is free, holds it, and yields its position."""
    with ExitStack() as stack:
        for position, name in cycle(enumerate(names)):
            with suppress(BlockingIOError):
                stack.enter_context(locked(folder / name, wait=False))
                break
            time.sleep(POLL_S * (position == len(names) - 1))
        yield position
