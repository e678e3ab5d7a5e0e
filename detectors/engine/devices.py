"""Choosing a device and a precision."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from operadata.common.errors import InputError
from operadata.common.gpus import visible_gpus


def choose_device(wanted: str, keep_memory: bool = True) -> torch.device:
    """Returns the wanted device, or the fastest for `auto`. A GPU that PyTorch cannot use is an error, even then."""
    if wanted == "auto":
        wanted = "cuda" if _has_nvidia_gpu() else "mps" if torch.backends.mps.is_available() else "cpu"
    if wanted == "mps" and not torch.backends.mps.is_available():
        raise InputError("The device is mps, but PyTorch finds no such device here.")
    if wanted == "cuda":
        _start_cuda()
    if keep_memory:
        _keep_freed_memory()
    return torch.device(wanted)


def uses_bfloat16(device: torch.device, allowed: bool) -> bool:
    """Returns whether training autocasts to bfloat16. Emulated, it is ten times slower than float32."""
    if device.type == "cuda":
        return allowed and torch.cuda.is_bf16_supported(including_emulation=False)
    return allowed and device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def training_precision(device: torch.device, allowed: bool) -> AbstractContextManager[object]:
    return torch.autocast(device.type, torch.bfloat16, enabled=uses_bfloat16(device, allowed))


@contextmanager
def cuda_arithmetic(device: torch.device, tf32: bool = False) -> Iterator[None]:
    """On CUDA, makes attention repeatable and float32 exact, unless `tf32` allows its 10-bit mantissa for speed.

    By default, cuDNN computes float32 convolutions in TF32, and the gradients of fused attention vary from run to run.
    """
    if device.type != "cuda":
        yield
        return
    backends: Any = torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.cudnn.rnn  # type: ignore[attr-defined]
    before = [backend.fp32_precision for backend in backends]
    try:
        for backend in backends:
            backend.fp32_precision = "tf32" if tf32 else "ieee"
        with sdpa_kernel(SDPBackend.MATH):
            yield
    finally:
        for backend, precision in zip(backends, before, strict=True):
            backend.fp32_precision = precision


def _has_nvidia_gpu() -> bool:
    """Returns whether this process is given an NVIDIA GPU, whether or not PyTorch can use it."""
    return torch.cuda.is_available() or visible_gpus() > 0


def _start_cuda() -> None:
    """Runs one kernel, which fails on a driver or a card that is too old for this build of PyTorch."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    try:
        torch.ones(1, device="cuda").add(1).item()
    except (RuntimeError, AssertionError) as error:  # A build without CUDA raises the latter.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"PyTorch {torch.__version__} (CUDA {torch.version.cuda}) cannot use a GPU here: {cause}\n"
            "Install a driver and a build of PyTorch that suit the card. To use the CPU instead, set `compute.device` "
            "to cpu, or leave it at auto and set CUDA_VISIBLE_DEVICES to an empty value."
        ) from error
    torch.use_deterministic_algorithms(True, warn_only=True)
    # By default, that mode also fills every new tensor with NaN, which costs a pass over its memory.
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]


def _keep_freed_memory() -> None:
    """Stops glibc from returning each large tensor's memory to the kernel, only to page it in again for the next.

    On one AMD EPYC core, this makes a float32 update 1.45 times as fast for Han at 224 px, and 1.7 for SDDA at 256 px.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        for setting in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(setting, 1 << 30)
