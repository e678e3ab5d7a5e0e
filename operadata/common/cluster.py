"""Handing work to a Ray cluster. Ray is imported only if a study names one."""

import faulthandler
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from operadata.common.errors import ClipError, InputError
from operadata.common.threads import limit_threads

RETRIES = 3
"""Of a task whose node or worker died."""
QUEUED_PER_CORE = 4

_address: str | None = None


@dataclass(frozen=True)
class Needs:
    cores: int = 1
    gpus: int = 0
    own_process: bool = False
    """Whether its worker ends with it, which frees all that it held on a GPU."""


@contextmanager
def using(address: str | None) -> Iterator[None]:
    """Inside, work goes to the cluster at this address, if there is one."""
    global _address
    _address = address
    try:
        yield
    finally:
        _address = None


def in_use() -> bool:
    return _address is not None


def nodes() -> list[dict[str, float]]:
    """The resources of each node that has cores."""
    return [node["Resources"] for node in _ray().nodes() if node["Alive"] and node["Resources"].get("CPU")]


def outcomes(
    work: Callable[[Any], Any], items: Sequence[Any], needs: Needs, timeout_s: Callable[[Any], float] | None = None
) -> Iterator[tuple[int, Any]]:
    """Each item's position and result, as it ends. A `ClipError` is a result, and so is a worker's crash."""
    ray = _ray()
    options = {"num_cpus": needs.cores, "num_gpus": needs.gpus, "max_calls": int(needs.own_process)}
    task = ray.remote(max_retries=RETRIES, **options)(_perform)
    waiting = enumerate(items)
    running: dict[Any, int] = {}
    room = QUEUED_PER_CORE * max(1, int(sum(node["CPU"] for node in nodes())))
    try:
        for _ in items:
            for position, item in islice(waiting, room - len(running)):
                running[task.remote(work, item, Path.cwd(), needs.cores, timeout_s and timeout_s(item))] = position
            (ended,), _ = ray.wait(list(running))
            try:
                result = ray.get(ended)
            except ray.exceptions.WorkerCrashedError:
                result = ClipError("crashed", f"its worker ended, or ran out of time, {RETRIES + 1} times")
            if isinstance(result, (InputError, OSError)):
                raise result
            yield running.pop(ended), result
    finally:
        for unfinished in running:
            ray.cancel(unfinished, force=True)


def _perform(work: Callable[[Any], Any], item: Any, folder: Path, cores: int, timeout_s: float | None) -> Any:
    if not folder.is_dir():
        return InputError(f"A node of the cluster cannot see {folder}. Every node needs the workspace at that path.")
    os.chdir(folder)
    limit_threads(cores)
    if timeout_s:
        faulthandler.dump_traceback_later(timeout_s, exit=True)
    try:
        return work(item)
    except (ClipError, InputError, OSError) as error:
        return error
    finally:
        faulthandler.cancel_dump_traceback_later()


def _ray() -> Any:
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
