"""Ends a stage when the process that launched it is cancelled or killed.

The launcher holds the stage's standard input open. The system closes it however the launcher ends. Only the stage
stops, so DVC releases its locks and is never interrupted while it writes `dvc.lock`.
"""

import os
import signal
import threading
import time
from contextlib import suppress

import psutil

SUPERVISED = "OPERABENCH_SUPERVISED"
"""The environment variable by which a launcher says that it holds standard input open."""
GRACE_S = 3


def stop_when_launcher_ends() -> None:
    """Starts watching the launcher, if there is one. Under a plain `dvc repro` there is not."""
    if os.environ.pop(SUPERVISED, None):
        pipe = os.dup(0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # Otherwise a generator that reads its input would hang.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=_stop_at_end_of, args=(pipe,), daemon=True).start()


def _stop_at_end_of(pipe: int) -> None:
    os.read(pipe, 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    time.sleep(GRACE_S)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            child.kill()
    os._exit(130)
