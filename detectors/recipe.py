"""A recipe is a detector with its parameters. The registry lists the detectors."""

import importlib
import pkgutil
from collections.abc import Callable
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from operadata.settings import Count, Settings

Rate = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Size = Annotated[int, Field(ge=32, le=1024)]
Epochs = Annotated[int, Field(ge=0)]
BatchSize = Annotated[int, Field(ge=2)]
Modality = Literal["visual", "audio", "motion"]
Supervision = Literal["true fakes", "reals only", "reals with synthetic defects"]


class Recipe(Settings):
    implementation: ClassVar[str]
    """`module:Class` of the `Detector`. It is imported only to train or score."""
    supervision: ClassVar[Supervision]
    version: ClassVar[int] = 1
    """Raise it when the detector's training or scores change."""
    architecture: ClassVar[tuple[str, ...]] = ()
    """The parameters that must equal those of the recipe that this one starts from."""
    differentiable: ClassVar[bool] = True
    """Whether PGD can attack its score."""
    first_stage: ClassVar[str | None] = None
    """A part of the score with a verdict of its own, which is final where the other parts are absent."""

    detector: str
    train_on: Literal["pretrain", "target", "both"] = "target"
    start_from: str | None = None
    size: Size = 256
    epochs: Epochs = 10
    epoch_size: Count | None = None
    """Crops drawn in an epoch. By default, as many as there are."""
    choose_epoch: bool = True
    """Whether to keep the epoch with the best validation AUC, which takes validation fakes, or else the last."""
    patience: Count | None = None
    batch: BatchSize = 32
    lr: Rate = 2e-4
    weight_decay: Weight = 1e-2
    statistics_crops: Count = 4096
    """The most training crops from which a detector takes a centre, a covariance or the like."""
    augment: bool = False
    """Whether to train on perturbed crops."""

    @property
    def one_class(self) -> bool:
        return self.supervision != "true fakes"

    @property
    def roles(self) -> tuple[str, ...]:
        """Of the datasets that it trains on."""
        return ("pretrain", "target") if self.train_on == "both" else (self.train_on,)

    @property
    def modules(self) -> tuple[str, str]:
        """Where its code starts."""
        return type(self).__module__, self.implementation.partition(":")[0]

    @property
    def weights(self) -> str | None:
        """The name of the pretrained weights that training starts from, if any."""
        return None

    @property
    def weights_file(self) -> str | None:
        """The path of those weights, if they are the user's own file and not a download."""
        return None

    def download_weights(self) -> Path | None:
        """Downloads those weights and returns their file. A plug-in overrides it unless they are `timm/<name>`."""
        if not (self.weights or "").startswith("timm/"):
            return None
        from detectors.models.downloads import timm_weights

        return timm_weights(str(self.weights).removeprefix("timm/"))

    @property
    def reads(self) -> tuple[Modality, ...]:
        """Without `visual`, a crop that lacks one of them gets no score."""
        return ("visual",)

    @property
    def embeds(self) -> bool:
        """Whether some of its embeddings are stored beside its scores, for the t-SNE plots."""
        return False

    @property
    def reads_windows(self) -> bool:
        return self.reads != ("visual",)

    @property
    def parents(self) -> dict[str, str]:
        """The recipes whose models it builds on, by the parameter that names them."""
        return {"start_from": self.start_from} if self.start_from else {}

    def parent_types(self, key: str) -> tuple[str, ...]:
        """The detectors that such a parent may have."""
        return (self.detector,)


class TimmRecipe(Recipe):
    """Of a detector that is built on a timm model."""

    architecture = ("backbone", "size")

    backbone: str = "efficientnet_b0.ra_in1k"
    pretrained: bool = True
    size: Size = 224

    @property
    def weights(self) -> str | None:
        return f"timm/{self.backbone}" if self.pretrained else None


class BlendingRecipe(Recipe):
    """Of a classifier that makes its own fakes from real crops, and that may be given true ones."""

    true_fakes: bool = False

    @property
    def supervision(self) -> Supervision:  # type: ignore[override]
        return "true fakes" if self.true_fakes else "reals with synthetic defects"


_REGISTERED: dict[str, type[Recipe]] = {}


def register[AnyRecipe: type[Recipe]](name: str) -> Callable[[AnyRecipe], AnyRecipe]:
    def add(recipe: AnyRecipe) -> AnyRecipe:
        _REGISTERED[name] = recipe
        return recipe

    return add


@cache
def recipe_types() -> dict[str, type[Recipe]]:
    """Ours, and those that other packages offer under the entry point `operabench.detectors`."""
    package = importlib.import_module("detectors.recipes")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return _REGISTERED | {point.name: point.load() for point in entry_points(group="operabench.detectors")}
