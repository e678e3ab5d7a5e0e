"""Chooses between the CPU and NVIDIA GPUs for the face models, and opens ONNX Runtime on the chosen one."""

import multiprocessing
from collections.abc import Sequence
from typing import Any

from operadata.common import cluster
from operadata.common.errors import InputError
from operadata.common.gpus import visible_gpus
from operadata.common.progress import say
from operadata.common.threads import CORES_VARIABLE, cores

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
MAX_WORKERS_PER_GPU = 16
"""Each worker keeps a CUDA context and the models in the GPU's memory."""
USE_THE_CPU = (
    "To use the CPU, set `compute.device` to cpu, or leave it at auto and set CUDA_VISIBLE_DEVICES to nothing."
)


def face_gpus(device: str = "auto", numbers: Sequence[int] = ()) -> tuple[int, ...]:
    """Returns the GPUs for the face models, given `compute.device` and `compute.gpus`. None means the CPU.

    If the CPU is used although there is a GPU, or `cuda` was asked for, this says why.
    """
    count = visible_gpus(trust_wsl=True)
    if device not in ("auto", "cuda") or (device == "auto" and not count):
        return ()
    gpus = tuple(numbers or range(count))
    if cluster.in_use():
        obstacle = "a cluster gives no GPU to the tasks that read clips"
    elif not count or max(gpus) >= count:
        raise InputError(f"Face detection needs GPU {max(gpus, default=0)}, and {count} are visible. {USE_THE_CPU}")
    elif not _has_cuda_provider():
        obstacle = "this ONNX Runtime has no CUDA provider. Replace onnxruntime with onnxruntime-gpu"
    elif cores() > (most := MAX_WORKERS_PER_GPU * len(gpus)):
        obstacle = f"its {cores()} workers might not fit in GPU memory. {CORES_VARIABLE}={most} would use the GPU"
    else:
        return gpus
    say(f"Face detection runs on the CPU, because {obstacle}.")
    return ()


def own_gpu(gpus: Sequence[int]) -> int | None:
    """Returns this worker's GPU, or None for the CPU. Workers take the GPUs in turn, by the number in their name."""
    number = multiprocessing.current_process().name.rpartition("-")[2]
    return gpus[int(number) % len(gpus) if number.isdecimal() else 0] if gpus else None


def session_arguments(gpu: int | None) -> dict[str, Any]:
    """Returns the arguments of an ONNX Runtime session that uses one core, or one GPU in exact float32."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    if gpu is None:
        return {"providers": [CPU], "sess_options": options}
    onnxruntime.preload_dlls()  # Finds the CUDA and cuDNN libraries that were installed with PyTorch.
    options.use_deterministic_compute = True
    # The default search times each convolution for every new picture size, and may choose differently each run.
    cuda = {"device_id": gpu, "use_tf32": 0, "cudnn_conv_algo_search": "HEURISTIC"}
    return {"providers": [CUDA, CPU], "provider_options": [cuda, {}], "sess_options": options}


def require_gpu(session: Any, gpu: int) -> None:
    """Fails if ONNX Runtime fell back to the CPU when it opened the session, and stops it from doing so later."""
    if CUDA not in session.get_providers():
        raise InputError(
            f"ONNX Runtime could not start CUDA on GPU {gpu} for face detection. Check the driver, the GPU's free "
            f"memory, and that onnxruntime-gpu is built for PyTorch's version of CUDA. {USE_THE_CPU}"
        )
    session.disable_fallback()


def _has_cuda_provider() -> bool:
    import onnxruntime

    return CUDA in onnxruntime.get_available_providers()
