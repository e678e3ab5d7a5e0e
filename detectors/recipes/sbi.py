"""Parameters of the detector that learns from self-blended images."""

from typing import Annotated

from pydantic import Field

from detectors.recipe import Epochs, Rate, Size, TimmRecipe, Weight, register


@register("sbi")
class Sbi(TimmRecipe):
    implementation = "detectors.models.sbi.detector:SbiDetector"
    supervision = "reals with synthetic defects"

    backbone: str = "tf_efficientnet_b4.ap_in1k"
    size: Size = 380
    epochs: Epochs = 100
    choose_epoch: bool = False
    batch: Annotated[int, Field(ge=2, multiple_of=2)] = 32
    """Half of a batch is real crops, and half is their blends."""
    lr: Rate = 1e-3
    weight_decay: Weight = 0.0
    rho: Weight = 0.05
    """The neighbourhood radius of sharpness-aware minimisation."""
