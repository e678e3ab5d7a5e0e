"""Dividing a run's models among GPUs, on this machine or on a cluster."""

import os
from collections.abc import Callable, Sequence
from functools import partial

import torch

from assets.study.parameters import Compute
from operadata.common import cluster
from operadata.common.errors import InputError
from operadata.common.pool import Devices
from operadata.common.workers import open_pool, run_tasks


def run_on_devices[T, R](work: Callable[[Sequence[T]], list[R]], models: Sequence[T], compute: Compute) -> list[R]:
    """Returns one result per model, in order. `work` gets all the models of one device, and opens their crops once."""
    gpus = () if cluster.in_use() else _local_gpus(compute)[: len(models)]
    if not (cluster.in_use() or len(gpus) > 1 or (gpus and compute.gpus)):
        return work(models)  # The default device needs no worker.
    with open_pool(Devices(compute.device, len(gpus))) as pool:
        count = min(pool.size, len(models))
        results = {}
        shares = [(gpus[first] if gpus else None, models[first::count]) for first in range(count)]
        for share, result in run_tasks(pool, partial(_on_gpu, work), shares):
            if isinstance(result, Exception):
                raise InputError(f"A task failed on every attempt: {result}. Finished models are kept.")
            results[share] = result
    return [results[position % count][position // count] for position in range(len(models))]


def _on_gpu[T, R](work: Callable[[T], R], share: tuple[str | None, T]) -> R:
    gpu, models = share
    if gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    return work(models)


def _local_gpus(compute: Compute) -> tuple[str, ...]:
    """Returns the GPUs to use, as `CUDA_VISIBLE_DEVICES` names them."""
    if compute.device in ("cpu", "mps"):
        return ()
    visible = [name for name in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",") if name]
    numbers = compute.gpus or range(torch.cuda.device_count())
    if visible and max(numbers, default=0) >= len(visible):
        raise InputError(
            f"`compute.gpus` names GPU {max(numbers)}, and CUDA_VISIBLE_DEVICES shows only {len(visible)}."
        )
    return tuple(visible[number] if visible else str(number) for number in numbers)
