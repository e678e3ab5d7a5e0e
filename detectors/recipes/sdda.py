"""Parameters of SDDA."""

from pathlib import Path
from typing import Literal

from detectors.recipe import BatchSize, Epochs, Rate, Recipe, Weight, register
from operadata.settings import Share


@register("sdda")
class Sdda(Recipe):
    implementation = "detectors.models.sdda.model:SddaDetector"
    supervision = "reals only"
    version = 2
    architecture = ("without", "targets", "spectrum", "size")

    epochs: Epochs = 100
    batch: BatchSize = 128
    lr: Rate = 1e-4
    weight_decay: Weight = 1e-6
    alpha: Share = 0.5
    without: Literal["frequency", "lsd", "gpd", "lrd", "tcd"] | None = None
    """The branch or descriptor that an ablation removes."""
    targets: str = "encoder"
    """Whose feature maps give the descriptors: `encoder`, `frozen` for a copy of it before training, `fan` for the
    pretrained face alignment network, or the name of a pretrained timm model."""
    spectrum: Literal["range", "standard"] = "range"
    """Whether to scale the spectrum by each channel's range in training, or to standardise each frequency."""
    two_sided: bool = False
    """Whether a term that is unusually small counts as an anomaly too. The paper's score is one-sided."""

    @property
    def weights(self) -> str | None:
        return {"encoder": None, "frozen": None, "fan": "2D-FAN-4"}.get(self.targets, f"timm/{self.targets}")

    def download_weights(self) -> Path | None:
        if self.targets != "fan":
            return super().download_weights()
        from detectors.downloads import fan_weights

        return fan_weights()

    @property
    def embeds(self) -> bool:
        return self.without is None
