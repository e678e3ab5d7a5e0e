"""The face settings together with their models, as forging and extraction pass them to workers."""

from dataclasses import dataclass
from pathlib import Path

from operadata.faces.devices import own_gpu
from operadata.faces.finders import Finder, load_finder
from operadata.settings import FaceSettings


@dataclass(frozen=True)
class Faces:
    """How faces are found: the settings, and the folder of models if they need one."""

    settings: FaceSettings
    models: Path | None
    gpus: tuple[int, ...] = ()
    """The GPUs that the workers share, from `face_gpus`. Without any, the models run on the CPU."""

    def finder(self) -> Finder | None:
        detector = self.settings.detector
        return load_finder(detector, self.models, self.settings.min_confidence, own_gpu(self.gpus))
