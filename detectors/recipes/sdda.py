"""Parameters of SDDA."""

from typing import Literal

from detectors.recipe import BatchSize, Epochs, Rate, Recipe, Weight, register
from operadata.settings import Share


@register("sdda")
class Sdda(Recipe):
    implementation = "detectors.models.sdda.model:SddaDetector"
    supervision = "reals only"
    architecture = ("without", "targets", "spectrum", "size")

    epochs: Epochs = 100
    batch: BatchSize = 128
    lr: Rate = 1e-4
    weight_decay: Weight = 1e-6
    alpha: Share = 0.5
    without: Literal["frequency", "lsd", "gpd", "lrd", "tcd"] | None = None
    """The branch or descriptor that an ablation removes."""
    targets: Literal["encoder", "frozen"] = "encoder"
    """Whether the descriptors come from the encoder's feature maps, or from a frozen copy made before training."""
    spectrum: Literal["range", "standard"] = "range"
    """Whether to scale the spectrum by each channel's range in training, or to standardise each frequency."""

    @property
    def embeds(self) -> bool:
        return self.without is None
