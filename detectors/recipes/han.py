"""Parameters of Han's detectors."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from detectors.recipe import Modality, Rate, TimmRecipe, Weight, register


@register("han-visual")
class HanVisual(TimmRecipe):
    implementation = "detectors.models.han.visual:VisualDetector"
    supervision = "true fakes"

    trunk_lr: Rate | None = None
    """The backbone's learning rate. By default, `lr`."""
    freeze_statistics: bool = False
    """Whether the trunk's batch normalisation keeps its statistics, as it does in stage C."""
    adversarial_weight: Weight = 0.0
    """λ, the weight of the loss on PGD examples."""


@register("han-multimodal")
class HanMultimodal(HanVisual):
    implementation = "detectors.models.han.multimodal:MultimodalDetector"
    first_stage = "visual"

    branches: Annotated[list[Literal["audio", "motion"]], Field(min_length=1)] = Field(["audio", "motion"])
    """The branches to use in addition to the visual one."""
    fusion: Literal["score", "feature"] = "score"
    sync_from: str | None = None
    """The `av-sync` recipe whose frozen encoders feed the audio branch."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if "audio" in self.branches and not self.sync_from:
            raise ValueError("the audio branch needs `sync_from`, which names an `av-sync` recipe")
        return self

    @property
    def reads(self) -> tuple[Modality, ...]:
        return ("visual", *sorted(set(self.branches)))

    @property
    def parents(self) -> dict[str, str]:
        return super().parents | ({"sync_from": self.sync_from} if self.sync_from and "audio" in self.branches else {})

    def parent_types(self, key: str) -> tuple[str, ...]:
        return ("av-sync",) if key == "sync_from" else ("han-visual",)
