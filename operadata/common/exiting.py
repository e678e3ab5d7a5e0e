"""How a process ends."""

import gc
import multiprocessing
import sys
import threading
from collections.abc import Callable


def skip_last_collection() -> None:
    """Spares a process that is about to exit the 0.3 s of collecting its libraries' objects.

    One that has imported Triton, which comes with PyTorch, must collect them, or Triton reports them as leaks.
    """
    if "triton" not in sys.modules:
        gc.freeze()


def when_parent_ends(action: Callable[[], object]) -> None:
    """Calls `action` in a background thread once the process that started this one ends, even if it is killed."""
    parent = multiprocessing.parent_process()
    assert parent is not None

    def wait() -> None:
        parent.join()
        action()

    threading.Thread(target=wait, daemon=True).start()
