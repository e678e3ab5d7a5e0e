"""What the local workers and Ray's workers have in common."""

import errno
import os
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from operadata.common.errors import ClipError, InputError, TransientError
from operadata.common.threads import CORES_VARIABLE, limit_threads

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class Devices:
    """Asks for a new process for each task, with a GPU or else a whole node if there is a cluster.

    A pool without `Devices` has one lasting worker on each core.
    """

    kind: str = "auto"
    """`cuda` requires GPUs on a cluster, `auto` uses them if there are any, and any other kind ignores them."""
    local_workers: int = 1
    """How many tasks run at once without a cluster. They share the cores, and each chooses its own GPU."""


@dataclass(frozen=True)
class Task:
    work: Callable[[Any], Any]
    item: Any
    timeout_s: float | None = None
    delay_s: float = 0

    def run(self) -> Any:
        """Runs in a worker. Returns the result, or the exception that the work raised."""
        time.sleep(self.delay_s)
        try:
            return self.work(self.item)
        except (ClipError, InputError, TransientError) as error:
            return error
        except OSError as error:
            return error if error.errno in DISK_FULL else TransientError(str(error))
        except Exception as error:
            error.add_note(f"In a worker process:\n{traceback.format_exc()}")
            return error


def limit_worker(cores: int) -> None:
    """Keeps this worker, and the processes that it starts, to its share of the cores."""
    os.environ[CORES_VARIABLE] = str(cores)
    limit_threads(cores)


class Pool(Protocol):
    size: int
    """How many tasks run at once."""

    def has_room(self) -> bool: ...

    def submit(self, position: int, task: Task) -> None: ...

    def wait(self) -> tuple[int, Any]:
        """Returns the position and result of the next task to end. A crash or a time-out gives a `TransientError`."""

    def close(self) -> None:
        """Ends the tasks that are still running."""
