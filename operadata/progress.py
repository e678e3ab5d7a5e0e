"""Progress bars with a time estimate."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], what: str, unit: str, total: int | None = None) -> Iterable[T]:
    """A live bar on a terminal, and a line every half minute in a log. Quick work shows nothing."""
    pause = 0.2 if sys.stderr.isatty() else 30
    return tqdm(items, what, total, unit=unit, mininterval=pause, maxinterval=60, delay=max(pause, 1), leave=False)


def say(*lines: str) -> None:
    """Tells the user something while work goes on."""
    for line in lines:
        tqdm.write(f"  {line}", sys.stderr)
