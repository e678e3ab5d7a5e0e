"""Parameters of the lip-sync detector `lip-texture`."""

from typing import Literal

from pydantic import Field

from detectors.recipe import BlendingRecipe, Rate, Size, TimmRecipe, register
from operadata.settings import Count


@register("lip-texture")
class LipTexture(BlendingRecipe, TimmRecipe):
    implementation = "detectors.models.talking.lip_texture:LipTextureDetector"

    backbone: str = "vit_small_patch14_dinov2.lvd142m"
    """A vision transformer from timm. It stays frozen."""
    blocks: list[Count] = Field([4, 5, 6], min_length=1)
    """The blocks, counted from 1, whose mean patch tokens are the features. Later blocks are removed."""
    size: Size = 256
    """The side of the whole crop. The backbone's input is 7/16 of it."""
    true_fakes: bool = True
    penalty: Rate = 0.2
    """The ridge penalty, for each standardised feature."""
    crops_per_clip: Count = 8
    """The most crops of each training clip whose features are averaged."""
    statistics_crops: Count = 32768
    epochs: Literal[0] = 0
    """The linear head is solved in closed form, so there are no updates."""
    updates: Literal[0] | None = None
    choose_epoch: bool = False
