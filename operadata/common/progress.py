"""Progress bars with a time estimate."""

import sys
import threading
from collections.abc import Iterable

from tqdm import tqdm

# tqdm's default lock is a semaphore, which Python reports as leaked when a worker is killed.
tqdm.set_lock(threading.RLock())


def progress[T](items: Iterable[T], what: str, unit: str, total: int | None = None) -> Iterable[T]:
    """Shows a live bar on a terminal, or a line every half minute in a log. Quick work shows nothing."""
    if sys.stderr.isatty():
        return tqdm(items, what, total, unit=unit, mininterval=0.2, delay=1, leave=False)
    return _Logged(items, what, total, unit=unit, mininterval=30, maxinterval=60, delay=30, leave=False, ncols=0)


class _Logged(tqdm):
    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None:
            say(str(self))


def say(*lines: str) -> None:
    """Prints lines for the user without breaking a progress bar."""
    for line in lines:
        if sys.stderr.isatty():
            tqdm.write(f"  {line}", sys.stderr)
        else:
            print(f"  {line}", file=sys.stderr, flush=True)
