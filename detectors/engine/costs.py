"""Measures a detector's size, operations, latency and memory."""

import platform
import re
import resource
import statistics
import time
from pathlib import Path
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from detectors.base import Detector
from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.engine.devices import cuda_arithmetic
from detectors.engine.scoring import readable

MAX_TRIES, MAX_SECONDS = 9, 0.5


def measure_costs(detector: Detector, crops: Crops) -> dict[str, Any]:
    """Returns the model's size and the cost of scoring one crop with its window, in eager PyTorch and float32."""
    detector.eval()
    one = crops.where(readable(detector.recipe, crops)).at_most(1)
    (batch,) = detector.read(one)
    return {
        "parameters": sum(weight.numel() for weight in detector.parameters()) if detector.in_pytorch else None,
        "size_mb": sum(tensor.nbytes for tensor in detector.state_dict().values()) / 1e6,
        "gflops": gflops(detector, batch) if detector.in_pytorch else None,
        "latency_ms": 1000 * _latency_s(detector, batch),
        "hardware": hardware(detector.device),
    }


@torch.no_grad()
def gflops(detector: Detector, batch: Batch) -> float:
    """Returns GFLOPs per crop, counting two for each multiply-add in convolutions, matrix products and attention."""
    with FlopCounterMode(display=False) as counter, torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        detector.score(batch)
    return counter.get_total_flops() / len(batch.images) / 1e9


def peak_memory_mb(device: torch.device) -> float:
    """Returns this process's peak memory so far: on the GPU if it uses one, or else in main memory."""
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated() / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if platform.system() == "Darwin" else 1e3)


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    described = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", described.read_text()) if described.exists() else None
    return f"{named[1] if named else platform.machine()}, {device.type}, {torch.get_num_threads()} threads"


@torch.no_grad()
def _latency_s(detector: Detector, batch: Batch) -> float:
    times: list[float] = []
    with cuda_arithmetic(detector.device):
        while len(times) < MAX_TRIES and sum(times) < MAX_SECONDS:
            started = time.perf_counter()
            detector.score(batch)["score"].cpu()
            times.append(time.perf_counter() - started)
    return statistics.median(times)
