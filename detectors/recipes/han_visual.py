"""Parameters of Han's visual detector."""

from typing import Annotated

from pydantic import Field

from detectors.recipe import Rate, Recipe, Weight, register


@register("han-visual")
class HanVisual(Recipe):
    implementation = "detectors.han.visual:VisualDetector"
    supervision = "true fakes"
    architecture = ("backbone",)

    backbone: str = "efficientnet_b0.ra_in1k"
    pretrained: bool = True
    size: Annotated[int, Field(ge=32, le=1024)] = 224
    trunk_lr: Rate | None = None
    """By default, `lr`."""
    freeze_statistics: bool = False
    """Whether batch normalisation keeps its statistics, as it does in stage C."""
    adversarial_weight: Weight = 0.0
    """λ, the weight of the loss on PGD examples."""

    @property
    def weights(self) -> str | None:
        return f"timm/{self.backbone}" if self.pretrained else None
