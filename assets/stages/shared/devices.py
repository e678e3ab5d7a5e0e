"""Sharing a run's models among GPUs, on this machine or on a cluster."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from typing import Any

import torch
from pebble import ProcessExpired, ProcessPool

from assets.study.parameters import Compute
from operadata.common import cluster
from operadata.common.errors import ClipError, InputError
from operadata.common.threads import cores
from operadata.common.workers import start_worker


def run_on_devices[T, R](work: Callable[[Sequence[T]], list[R]], models: Sequence[T], compute: Compute) -> list[R]:
    """One result per model, in order. `work` takes all that one process is given, and opens their crops once."""
    if cluster.in_use():
        ended = dict(cluster.outcomes(work, [[model] for model in models], _needs(compute)))
        if crashed := [result for result in ended.values() if isinstance(result, ClipError)]:
            raise InputError(f"A task of the cluster failed: {crashed[0].detail}. It may have run out of memory.")
        return [ended[position][0] for position in range(len(models))]
    gpus = _gpus(compute)[: len(models)]
    if not gpus or (len(gpus) == 1 and not compute.gpus):
        return work(models)
    threads, spawn = max(1, cores() // len(gpus)), multiprocessing.get_context("spawn")
    pool = ProcessPool(len(gpus), max_tasks=1, initializer=start_worker, initargs=[threads], context=spawn)
    try:
        futures = [pool.schedule(_on_gpu, [gpu, work, models[n :: len(gpus)]]) for n, gpu in enumerate(gpus)]
        shares = [future.result() for future in futures]
    except ProcessExpired as error:
        raise InputError(f"A worker ended with status {error.exitcode}. It may have run out of memory.") from error
    finally:
        pool.stop()
        pool.join()
    return [shares[position % len(gpus)][position // len(gpus)] for position in range(len(models))]


def _gpus(compute: Compute) -> list[str]:
    """As `CUDA_VISIBLE_DEVICES` names them."""
    if compute.device in ("cpu", "mps"):
        return []
    visible = [name for name in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",") if name]
    numbers = compute.gpus or range(torch.cuda.device_count())
    if visible and max(numbers, default=0) >= len(visible):
        raise InputError(
            f"`compute.gpus` names GPU {max(numbers)}, and CUDA_VISIBLE_DEVICES shows only {len(visible)}."
        )
    return [visible[number] if visible else str(number) for number in numbers]


def _on_gpu(gpu: str, work: Callable[[Any], Any], models: Any) -> Any:
    os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    return work(models)


def _needs(compute: Compute) -> cluster.Needs:
    """A GPU with its share of a node's cores or, without GPUs, all the cores of the smallest node."""
    nodes = cluster.nodes()
    shares = [node["CPU"] / node["GPU"] for node in nodes if node.get("GPU") and compute.device in ("auto", "cuda")]
    if compute.device == "cuda" and not shares:
        raise InputError("`compute.device` is cuda, and the cluster has no GPU.")
    return cluster.Needs(max(1, int(min(shares or [node["CPU"] for node in nodes]))), int(bool(shares)), True)
