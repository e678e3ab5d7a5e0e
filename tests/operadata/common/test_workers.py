"""Workers retry what crashes or hangs, stop for a bug, and end quietly with their parent."""

import errno
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from operadata.common.errors import ClipError, InputError, TransientError
from operadata.common.pool import Devices
from operadata.common.threads import cores
from operadata.common.workers import open_pool, run_tasks


def work(path):
    """The file's name chooses the fault. With the suffix `.once`, only the first attempt has it."""
    fault = "" if path.suffix == ".once" and path.exists() else path.stem
    path.touch()
    match fault:
        case "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        case "hang":
            time.sleep(600)
        case "unplugged":
            raise OSError(errno.EIO, "unplugged")
        case "full":
            raise OSError(errno.ENOSPC, "the disk is full")
        case "reject":
            raise ClipError("no face")
        case "bug":
            raise KeyError("a fault of ours")
    return "done"


def share(_):
    return os.getpid(), cores()


def run(folder, names, forked=False):
    with open_pool(Devices(local_workers=2) if forked else None) as pool:
        ended = run_tasks(pool, work, [Path(folder, name) for name in names], time_limit_s)
        return {names[position]: result for position, result in ended}


def time_limit_s(path):
    return 0.2 if path.name == "hang.limited" else 600


@pytest.mark.integration
def test_passing_faults_are_retried_and_lasting_ones_reported(tmp_path, quick_retries):
    results = run(tmp_path, ["a", "kill.once", "unplugged.once", "reject.once", "kill", "hang.limited", "b"])
    assert {name for name, result in results.items() if result == "done"} == {"a", "kill.once", "unplugged.once", "b"}
    assert results["reject.once"].reason == "no face"
    assert isinstance(results["kill"], TransientError) and "status -9" in str(results["kill"])
    assert isinstance(results["hang.limited"], TransientError) and "time limit" in str(results["hang.limited"])


@pytest.mark.integration
def test_a_bug_stops_the_run_and_its_workers(tmp_path):
    with pytest.raises(KeyError, match="a fault of ours"):
        run(tmp_path, ["bug", "hang"])
    assert multiprocessing.active_children() == []


def test_a_full_disk_is_not_retried(tmp_path, in_process):
    with pytest.raises(OSError, match="the disk is full"):
        run(tmp_path, ["full.once"])


@pytest.mark.integration
def test_each_device_task_gets_a_new_process_with_a_share_of_the_cores():
    with open_pool(Devices(local_workers=2)) as pool:
        pids, shares = zip(*dict(run_tasks(pool, share, range(5))).values(), strict=True)
        assert multiprocessing.active_children() == []
    assert len({*pids, os.getpid()}) == 6 and set(shares) == {max(1, cores() // 2)}


def test_the_environment_limits_the_cores(monkeypatch):
    monkeypatch.setenv("OPERABENCH_CORES", "1")
    with open_pool() as pool:
        assert cores() == pool.size == 1
    monkeypatch.setenv("OPERABENCH_CORES", "0")
    with pytest.raises(InputError, match="OPERABENCH_CORES"):
        cores()


@pytest.mark.integration
@pytest.mark.parametrize(
    ("ending", "forked"), [("Ctrl-C at the start", False), ("Ctrl-C", True), ("kill", False), ("kill", True)]
)
def test_workers_end_quietly_with_their_parent(tmp_path, ending, forked):
    code = f"""import contextlib, signal
from {__name__} import run
signal.signal(signal.SIGINT, signal.default_int_handler)
with contextlib.suppress(KeyboardInterrupt):
    run({str(tmp_path)!r}, ["hang"] * (1 + {forked}), {forked})"""
    command, root = [sys.executable, "-c", code], Path(__file__).parents[3]
    with psutil.Popen(command, cwd=root, stderr=subprocess.PIPE, start_new_session=True) as parent:
        # The first child is Python's resource tracker, and the second the worker.
        while not (len(parent.children()) == 2 if "start" in ending else (tmp_path / "hang").exists()):
            assert parent.poll() is None
            time.sleep(0.05)
        parent.kill() if ending == "kill" else os.killpg(parent.pid, signal.SIGINT)
        assert parent.communicate(timeout=60)[1] == b""  # The pipe closes only when every child has ended.
