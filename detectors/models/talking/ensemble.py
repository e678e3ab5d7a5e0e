"""An ensemble that averages the logits of the mouth and the dynamics detectors, so it has no weights to tune."""

from collections.abc import Mapping

import torch
from torch import Tensor

from detectors.base import Detector, NotRun
from detectors.classifier import probability
from detectors.data.batch import Batch
from detectors.models.talking.dynamics import DynamicsNetwork
from detectors.models.talking.mouth import MouthDetector
from detectors.recipes.talking import MouthDynamics


class MouthDynamicsDetector(MouthDetector):
    reads_flow = False
    active: Tensor
    """Whether the dynamics detector could be trained."""

    def __init__(self, recipe: MouthDynamics) -> None:
        super().__init__(recipe)
        self.dynamics = DynamicsNetwork()
        self.register_buffer("active", torch.tensor(False))

    def inherit(self, parents: Mapping[str, Detector]) -> None:
        if "start_from" not in parents:
            raise NotRun("the `mouth` recipe that it starts from was not trained")
        super().inherit(parents)
        if "dynamics_from" in parents:
            self.dynamics.load_state_dict(parents["dynamics_from"].get_submodule("network").state_dict())
            self.active.fill_(True)

    def score(self, batch: Batch) -> dict[str, Tensor]:
        mouth = self(batch.images)
        dynamics = torch.full_like(mouth, torch.nan)
        if batch.windows and self.active:
            dynamics = torch.where(batch.windows.index >= 0, self.dynamics.of_windows(batch.windows), dynamics)
        fused = torch.where(dynamics.isnan(), mouth, (mouth + dynamics) / 2)
        return {"score": probability(fused), "mouth": probability(mouth), "dynamics": probability(dynamics)}

    def notes(self) -> list[str]:
        return [] if self.active else ["it reads the mouth alone, since training had no motion"]
