"""Parameters of the talking-head detectors."""

from typing import Annotated, Literal

from pydantic import Field

from detectors.recipe import BatchSize, BlendingRecipe, Modality, Rate, Size, TimmRecipe, register


@register("mouth")
class Mouth(BlendingRecipe, TimmRecipe):
    implementation = "detectors.models.talking.mouth:MouthDetector"

    size: Size = 256
    """The side of the whole crop. The network sees the middle half, from the eyes to the chin."""
    choose_epoch: bool = False
    batch: Annotated[int, Field(ge=4, multiple_of=4)] = 16
    lr: Rate = 5e-4


@register("dynamics")
class Dynamics(BlendingRecipe):
    implementation = "detectors.models.talking.dynamics:DynamicsDetector"
    differentiable = False

    size: Size = 32
    """Unused, since this detector does not read the crop."""
    choose_epoch: bool = False
    batch: BatchSize = 8
    lr: Rate = 3e-3

    @property
    def reads(self) -> tuple[Modality, ...]:
        return ("motion",)


@register("mouth-dynamics")
class MouthDynamics(Mouth):
    implementation = "detectors.models.talking.ensemble:MouthDynamicsDetector"
    first_stage = "mouth"

    start_from: str
    """The name of a `mouth` recipe."""
    dynamics_from: str
    epochs: Literal[0] = 0
    updates: Literal[0] | None = None

    @property
    def reads(self) -> tuple[Modality, ...]:
        return ("visual", "motion")

    @property
    def parents(self) -> dict[str, str]:
        return super().parents | {"dynamics_from": self.dynamics_from}

    def parent_types(self, key: str) -> tuple[str, ...]:
        return ("dynamics",) if key == "dynamics_from" else ("mouth",)
