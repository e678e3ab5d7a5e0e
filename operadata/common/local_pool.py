"""Worker processes on this machine. Each has its own pipe, so any can be killed at any time without harming others."""

import math
import multiprocessing
import os
import signal
import sys
import time
from contextlib import suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any

from operadata.common.errors import TransientError
from operadata.common.exiting import skip_last_collection, when_parent_ends
from operadata.common.pool import Devices, Task, limit_worker
from operadata.common.threads import cores

EXIT_S = 10
"""How long an idle worker may take to exit before it is killed."""


def fork_workers() -> None:
    """Lets workers inherit this process's imports. Call it before anything is computed, or forking is not safe."""
    if sys.platform == "linux":
        multiprocessing.set_start_method("fork", force=True)


class LocalPool:
    """Workers start when they are first needed."""

    def __init__(self, devices: Devices | None) -> None:
        self.size = devices.local_workers if devices else cores()
        self._workers = [_Worker(max(1, cores() // self.size), single_use=bool(devices)) for _ in range(self.size)]
        self._busy: dict[_Worker, int] = {}

    def has_room(self) -> bool:
        return len(self._busy) < self.size

    def submit(self, position: int, task: Task) -> None:
        worker = next(worker for worker in self._workers if worker not in self._busy)
        self._busy[worker] = position
        worker.send(task)

    def wait(self) -> tuple[int, Any]:
        most_urgent = min(self._busy, key=lambda worker: worker.deadline)
        left_s = None if math.isinf(most_urgent.deadline) else max(0, most_urgent.deadline - time.monotonic())
        ready = wait([worker.pipe for worker in self._busy], left_s)
        worker = next((worker for worker in self._busy if worker.pipe in ready), most_urgent)
        result = worker.receive() if ready else TransientError("it ran past its time limit")
        # A new process holds no stale file handle or GPU memory.
        if worker.single_use or isinstance(result, TransientError):
            worker.stop(EXIT_S if ready else 0)
        return self._busy.pop(worker), result

    def close(self) -> None:
        for worker in self._busy:
            worker.stop(0)
        for worker in self._workers:
            worker.dismiss()
        for worker in self._workers:
            worker.stop(EXIT_S)


class _Worker:
    pipe: Connection

    def __init__(self, cores: int, single_use: bool) -> None:
        self._cores, self.single_use = cores, single_use
        self._process: multiprocessing.process.BaseProcess | None = None
        self.deadline = math.inf

    def send(self, task: Task) -> None:
        if self._process is None:
            self._start()
        self.deadline = time.monotonic() + task.delay_s + (task.timeout_s or math.inf)
        with suppress(ConnectionError):  # `receive` reports the worker's death.
            self.pipe.send(task)

    def receive(self) -> Any:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            return TransientError(f"its worker ended with status {self.stop(EXIT_S)}, and may have run out of memory")

    def dismiss(self) -> None:
        """Tells an idle worker to exit. Closing the pipe would not, since forked workers hold copies of our end."""
        if self._process:
            with suppress(OSError):
                self.pipe.send(None)
            self.pipe.close()

    def stop(self, grace_s: float) -> int | None:
        """Ends the process, by force after `grace_s`, and returns its exit status."""
        self.dismiss()
        process, self._process = self._process, None
        if process is None:
            return None
        process.join(grace_s)
        process.kill()
        process.join()
        return process.exitcode

    def _start(self) -> None:
        # Forking saves importing PyTorch again in every worker. `fork_workers` asks for it. It is not safe on macOS.
        forks = multiprocessing.get_start_method(allow_none=True) == "fork" or self.single_use
        context: Any = multiprocessing.get_context("fork" if forks and sys.platform == "linux" else "spawn")
        if forks and (cv2 := sys.modules.get("cv2")):
            cv2.setNumThreads(1)  # This ends OpenCV's threads, which a forked worker would wait for forever.
        self.pipe, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, self._cores, self.single_use))
        resource_tracker.ensure_running()  # Starting it later could unblock the signal.
        # The worker inherits the blocked signal, so Ctrl-C prints no traceback even while Python is starting.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            process.start()
            self._process = process
        finally:
            theirs.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _serve(pipe: Connection, cores: int, single_use: bool) -> None:
    """The worker's main loop. Ctrl-C is left to the parent, which ends its workers."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    when_parent_ends(lambda: os._exit(1))
    limit_worker(cores)
    with suppress(EOFError, ConnectionError):
        while task := pipe.recv():
            pipe.send(task.run())
            if single_use:
                break
    skip_last_collection()
