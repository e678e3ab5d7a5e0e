"""Runs each of a stage's models in a process of its own, on a device of this machine or of a cluster."""

import importlib
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch

from assets.study.parameters import Compute
from assets.study.slots import cpu_slots, lease
from assets.study.workspace import Workspace
from detectors.recipe import Recipe
from operadata.common import cluster
from operadata.common.errors import InputError
from operadata.common.pool import Devices
from operadata.common.progress import progress
from operadata.common.workers import open_pool, run_tasks

type Slots = dict[str, str | None]
"""Each slot's name, and its GPU as `CUDA_VISIBLE_DEVICES` names it."""


def preload(recipe: Recipe, *modules: str) -> None:
    """Imports the detector and these modules before the workers are forked, so that each does not import them again."""
    for module in (*recipe.modules, "torch.onnx", *modules):
        importlib.import_module(module)


def run_on_devices[T, R](
    workspace: Workspace, compute: Compute, work: Callable[[T], R], models: Sequence[T]
) -> list[R]:
    """Calls `work` on each model, and returns the results in order."""
    devices, task = with_slots(workspace, compute, work)
    results = {}
    with open_pool(devices) as pool:
        for position, result in progress(run_tasks(pool, task, models), "models", "model", len(models)):
            if isinstance(result, Exception):
                raise InputError(f"A model failed on every attempt: {result}. Finished models are kept.")
            results[position] = result
    return [results[position] for position in range(len(models))]


def with_slots[R](workspace: Workspace, compute: Compute, work: Callable[..., R]) -> tuple[Devices, Callable[..., R]]:
    """Returns the workers to ask for, and `work` changed to hold a slot while it runs. A cluster has its own queue."""
    slots = {} if cluster.in_use() else _local_slots(compute)
    task = partial(_in_slot, workspace.local / "slots", slots, work) if slots else work
    return Devices(compute.device, max(1, len(slots))), task


def _in_slot[R](folder: Path, slots: Slots, work: Callable[..., R], *arguments: object) -> R:
    with lease(folder, list(slots)) as position:
        if (gpu := list(slots.values())[position]) is not None:
            os.environ["CUDA_VISIBLE_DEVICES"] = gpu
        return work(*arguments)


def _local_slots(compute: Compute) -> Slots:
    """Every GPU gets one model before any gets a second."""
    if gpus := _local_gpus(compute):
        return {f"gpu-{gpu}-{share}": gpu for share in range(compute.models_per_gpu) for gpu in gpus}
    return {f"cpu-{number}": None for number in range(1 if compute.device == "mps" else cpu_slots())}


def _local_gpus(compute: Compute) -> list[str]:
    if compute.device in ("cpu", "mps"):
        return []
    visible = [name for name in os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",") if name]
    numbers = compute.gpus or range(torch.cuda.device_count())
    if visible and max(numbers, default=0) >= len(visible):
        raise InputError(
            f"`compute.gpus` names GPU {max(numbers)}, and CUDA_VISIBLE_DEVICES shows only {len(visible)}."
        )
    return [visible[number] if visible else str(number) for number in numbers]
