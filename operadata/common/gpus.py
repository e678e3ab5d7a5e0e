"""Counts NVIDIA GPUs by their device files. Importing torch is slow, and starting CUDA would break forked workers."""

import os
from pathlib import Path

DEVICE_FILES = Path("/dev")


def visible_gpus(trust_wsl: bool = False) -> int:
    """Returns how many NVIDIA GPUs this process is given.

    WSL has one device file for any number of GPUs of any make. With `trust_wsl`, they are taken to be NVIDIA's.
    """
    present = len(list(DEVICE_FILES.glob("nvidia[0-9]*")))
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    listed = None if visible is None else sum(name.strip() not in ("", "-1") for name in visible.split(","))
    if trust_wsl and not present and (DEVICE_FILES / "dxg").exists():
        return 1 if listed is None else listed
    return present if listed is None else min(present, listed)
