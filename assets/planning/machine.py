"""The machine that a run is planned for."""

import os
from dataclasses import dataclass
from pathlib import Path

from assets.study.parameters import Compute
from assets.study.slots import cpu_slots
from operadata.common.threads import cores


@dataclass(frozen=True)
class Machine:
    cores: int
    gpus: int
    slots: int
    """How many models run at once."""

    @classmethod
    def here(cls, compute: Compute) -> Machine:
        """Returns this machine. GPUs are counted from their device files, because importing torch is slow."""
        gpus = len(list(Path("/dev").glob("nvidia[0-9]*"))) if compute.device in ("auto", "cuda") else 0
        if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
            gpus = min(gpus, len(visible.replace(",", " ").split()))
        gpus = gpus and (len(compute.gpus) or gpus)
        return cls(cores(), gpus, gpus * compute.models_per_gpu or cpu_slots())

    @property
    def devices(self) -> int:
        """How many models run at full speed at once. Sharing a GPU is not assumed to gain anything."""
        return self.gpus or self.slots

    @property
    def threads(self) -> int:
        """How many cores one of those models gets."""
        return max(1, self.cores // self.devices)
