"""Parameters of the detector that learns from self-blended images."""

from typing import Annotated

from pydantic import Field

from detectors.recipe import Epochs, Rate, Size, TimmRecipe, Weight, register

Share = Annotated[float, Field(ge=0, lt=1)]


@register("sbi")
class Sbi(TimmRecipe):
    implementation = "detectors.models.sbi.detector:SbiDetector"
    supervision = "reals with synthetic defects"
    version = 2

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
    dropout: Share = 0.4
    """The dropout rate before the head. The default is EfficientNet-B4's; B0's is 0.2."""
    stochastic_depth: Share = 0.2
    """How often training skips a residual block. The rate rises from 0 at the first block towards this at the last."""
