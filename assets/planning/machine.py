"""The machine that a run is planned for."""

from dataclasses import dataclass

from assets.study.parameters import Compute
from assets.study.slots import cpu_slots
from operadata.common.gpus import visible_gpus
from operadata.common.threads import cores


@dataclass(frozen=True)
class Machine:
    cores: int
    gpus: int
    slots: int
    """How many models run at once."""

    @classmethod
    def here(cls, compute: Compute) -> Machine:
        gpus = visible_gpus() if compute.device in ("auto", "cuda") else 0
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
