"""Choosing a device and a precision."""

import ctypes
import os
import platform
from contextlib import AbstractContextManager

import torch

from operadata.common.errors import InputError


def choose_device(wanted: str, keep_memory: bool = True) -> torch.device:
    """Returns the wanted device, or the fastest for `auto`. A named device that is absent is an error."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted == "auto":
        wanted = next(name for name, there in present.items() if there)
    if not present[wanted]:
        raise InputError(f"`compute.device` is {wanted}, but PyTorch finds no such device here.")
    if wanted == "cuda":
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
        torch.use_deterministic_algorithms(True, warn_only=True)
    if keep_memory:
        _keep_freed_memory()
    return torch.device(wanted)


def training_precision(device: torch.device, allowed: bool) -> AbstractContextManager[object]:
    """Autocasts to bfloat16 where the hardware supports it. Emulation is about ten times slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=native and allowed)


def _keep_freed_memory() -> None:
    """Stops glibc from returning each large tensor's memory to the kernel, only to page it in again for the next.

    On one AMD EPYC core, this makes a float32 update 1.45 times as fast for Han at 224 px, and 1.7 for SDDA at 256 px.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        for setting in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(setting, 1 << 30)
