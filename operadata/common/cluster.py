"""Workers on a Ray cluster. Ray is imported only if a study names one."""

import faulthandler
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from operadata.common.errors import InputError, TransientError
from operadata.common.pool import Devices, Task, limit_worker

QUEUED_PER_WORKER = 4

_address: str | None = None


@contextmanager
def using(address: str | None) -> Iterator[None]:
    """Sends the work inside this block to the cluster at `address`, if one is given."""
    global _address
    _address = address
    try:
        yield
    finally:
        _address = None


def in_use() -> bool:
    return _address is not None


class RayPool:
    def __init__(self, devices: Devices | None) -> None:
        self._ray = _connect()
        nodes = [node["Resources"] for node in self._ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        if not nodes:
            raise InputError(f"`compute.ray_address`: the Ray cluster at {_address} has no node with cores.")
        self.size, self._cores, gpus = _layout(nodes, devices)
        # A worker with a device ends after one task, which frees all that it held on the GPU.
        options = {"num_cpus": self._cores, "num_gpus": gpus, "max_calls": 1 if devices else 0}
        self._remote = self._ray.remote(max_retries=0, **options)(_run_on_node)
        self._running: dict[Any, int] = {}

    def has_room(self) -> bool:
        return len(self._running) < QUEUED_PER_WORKER * self.size

    def submit(self, position: int, task: Task) -> None:
        self._running[self._remote.remote(task, Path.cwd(), self._cores)] = position

    def wait(self) -> tuple[int, Any]:
        (ended,), _ = self._ray.wait(list(self._running))
        position = self._running.pop(ended)
        try:
            return position, self._ray.get(ended)
        except self._ray.exceptions.RayTaskError:
            raise
        except self._ray.exceptions.RayError as error:
            cause = type(error).__name__
            return position, TransientError(f"its worker or node was lost, or ran out of time or memory ({cause})")

    def close(self) -> None:
        for unfinished in self._running:
            self._ray.cancel(unfinished, force=True)


def _layout(nodes: list[dict[str, float]], devices: Devices | None) -> tuple[int, int, int]:
    """Returns the number of workers, and the cores and GPUs of each. They are sized to fit on every node."""
    if devices is None:
        return int(sum(node["CPU"] for node in nodes)), 1, 0
    with_gpus = [node for node in nodes if node.get("GPU") and devices.kind in ("auto", "cuda")]
    if with_gpus:
        cores_per_gpu = min(node["CPU"] / node["GPU"] for node in with_gpus)
        return int(sum(node["GPU"] for node in with_gpus)), max(1, int(cores_per_gpu)), 1
    if devices.kind == "cuda":
        raise InputError("`compute.device` is cuda, and the cluster has no GPU.")
    cores = max(1, int(min(node["CPU"] for node in nodes)))
    return int(sum(node["CPU"] // cores for node in nodes)), cores, 0


def _run_on_node(task: Task, folder: Path, cores: int) -> Any:
    if not folder.is_dir():
        return InputError(f"A node of the cluster cannot see {folder}. Every node needs the workspace at that path.")
    os.chdir(folder)
    limit_worker(cores)
    if task.timeout_s:
        faulthandler.dump_traceback_later(task.delay_s + task.timeout_s, exit=True)
    try:
        return task.run()
    finally:
        faulthandler.cancel_dump_traceback_later()


def _connect() -> Any:
    try:
        import ray
    except ImportError as error:
        raise InputError("`compute.ray_address` is set, and Ray is not installed. Install operabench[ray].") from error
    if not ray.is_initialized():
        try:
            ray.init(_address, logging_level=logging.ERROR)
        except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
            raise InputError(
                f"`compute.ray_address`: the Ray cluster at {_address} cannot be joined. {error}"
            ) from error
    return ray
