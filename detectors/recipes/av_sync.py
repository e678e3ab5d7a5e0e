"""Parameters of the synchrony detector."""

from detectors.recipe import BatchSize, Epochs, Modality, Rate, Recipe, Size, register


@register("av-sync")
class AvSync(Recipe):
    implementation = "detectors.models.synchrony.detector:SyncDetector"
    supervision = "reals only"

    size: Size = 32
    """Unused, since this detector does not read the crop."""
    epochs: Epochs = 30
    choose_epoch: bool = False
    batch: BatchSize = 8
    """The number of windows, each of which gives up to 46 pairs of lips and sound."""
    lr: Rate = 3e-4

    @property
    def reads(self) -> tuple[Modality, ...]:
        return ("audio", "motion")
