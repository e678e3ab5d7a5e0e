"""Runs `dvc repro` for one stage in forked processes, which saves importing DVC and PyTorch again for every stage.

One child is DVC. It runs the stage's command as usual, and that command hands the work to the other child through a
socket. A cancel, or the death of this process, stops only the second child. So DVC sees a failed command, releases its
locks, and is never interrupted while it writes `dvc.lock`.
"""

import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

from assets import HANDOFF
from assets.graph.stage import Stage
from assets.study.environment import tool_environment
from assets.versioning.stage_process import run_stage
from operadata.common.exiting import when_parent_ends

GRACE_S = 3
"""How long an interrupted stage may take to clean up before it is killed."""


class StageFailed(Exception):
    """The stage or DVC ended with an error, which its output explains unless it was killed."""


def dvc_repro(root: Path, stage: Stage) -> Generator[str]:
    """Yields the lines that DVC and the stage print, and raises `StageFailed` unless DVC recorded the stage."""
    dvc_end, stage_end = socket.socketpair()
    reading, writing = os.pipe()

    def start(target: Callable[[Stage, socket.socket], None], own: socket.socket, other: socket.socket) -> BaseProcess:
        def main() -> None:
            other.close()
            os.close(reading)
            _detach(root, writing)
            target(stage, own)

        process = multiprocessing.get_context("fork").Process(target=main)
        process.start()
        return process

    dvc, worker = start(_dvc_main, dvc_end, stage_end), start(_stage_main, stage_end, dvc_end)
    dvc_end.close()
    stage_end.close()
    os.close(writing)
    with open(reading, errors="replace") as output:  # noqa: PTH123
        try:
            yield from output
        finally:
            worker.terminate()
            output.read()
            dvc.join()
            worker.join()
    if dvc.exitcode:
        killed = worker.exitcode == -signal.SIGKILL
        raise StageFailed("It was killed, and may have run out of memory." if killed else "")


def _detach(root: Path, log: int) -> None:
    """Shields a child from the terminal's Ctrl-C and Dagster's signal handlers, and redirects its output."""
    os.setsid()
    os.chdir(root)
    os.environ.update(tool_environment())
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream, target in enumerate((nowhere, nowhere, log)):  # DVC's standard output is only advice on git.
        os.dup2(target, stream)


def _dvc_main(stage: Stage, channel: socket.socket) -> None:
    from dvc.cli import main

    os.dup2(channel.fileno(), 0)
    os.environ[HANDOFF] = "1"
    # Without --wait-for-lock, a stage that ends while another holds DVC's lock goes unrecorded.
    sys.exit(main(["--wait-for-lock", "repro", "--single-item", stage.name]))


def _stage_main(stage: Stage, channel: socket.socket) -> None:
    signal.signal(signal.SIGTERM, _interrupt)
    when_parent_ends(lambda: signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM))
    with suppress(KeyboardInterrupt):
        if channel.recv(1):  # DVC runs no command if it can restore the outputs from its run cache.
            channel.send(bytes([run_stage(stage.name, stage.shape)]))


def _interrupt(*_: object) -> None:
    def kill_session() -> None:
        time.sleep(GRACE_S)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=kill_session, daemon=True).start()
    raise KeyboardInterrupt
