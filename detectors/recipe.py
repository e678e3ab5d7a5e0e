"""A recipe is a detector with its parameters. The registry lists the detectors."""

import importlib
import math
import pkgutil
from collections.abc import Callable
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from operadata.settings import Count, Settings

Rate = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Size = Annotated[int, Field(ge=32, le=1024)]
Epochs = Annotated[int, Field(ge=0)]
BatchSize = Annotated[int, Field(ge=2)]
Modality = Literal["visual", "audio", "motion"]
Supervision = Literal["true fakes", "reals only", "reals with synthetic defects", "not stated"]


class Recipe(Settings):
    implementation: ClassVar[str]
    """`module:Class` of the `Detector`. It is imported only to train or score."""
    supervision: ClassVar[Supervision]
    version: ClassVar[int] = 1
    """Raise it when the detector's training or scores change."""
    architecture: ClassVar[tuple[str, ...]] = ()
    """The parameters that must be equal in this recipe and in the one that `start_from` names."""
    differentiable: ClassVar[bool] = True
    """Whether PGD can attack its score."""
    first_stage: ClassVar[str | None] = None
    """In a two-stage detector, the part of the score that has its own threshold and decides if no other is present."""
    trained_elsewhere: ClassVar[bool] = False
    """Whether its weights were learned outside the study, which then fits only its threshold."""

    detector: str
    train_on: Literal["pretrain", "target", "both"] = "target"
    """The role of the datasets that it trains on: `pretrain`, `target` or `both`."""
    start_from: str | None = None
    """Another recipe, whose trained weights it starts from."""
    size: Size = 256
    """The side in pixels to which crops are resized."""
    updates: Annotated[int, Field(ge=0)] | None = None
    """The training budget in optimiser steps. It replaces `epochs` and `epoch_size`."""
    validations: Count = 20
    """With `updates`, the number of equal parts into which training is divided. Each part counts as an epoch."""
    validation_crops: Annotated[int, Field(ge=2)] | None = None
    """The most validation crops on which epochs are compared, half from each class. By default, all."""
    epochs: Epochs = 10
    """The number of epochs."""
    epoch_size: Count | None = None
    """How many crops an epoch draws. By default, as many as the training split has."""
    choose_epoch: bool = True
    """Whether to keep the epoch with the best validation AUC, which needs validation fakes, or else the last."""
    patience: Count | None = None
    """Training stops after this many epochs without a better validation AUC."""
    batch: BatchSize = 32
    """The number of crops in an optimiser step."""
    lr: Rate = 2e-4
    """The learning rate."""
    weight_decay: Weight = 1e-2
    """The optimiser's weight decay."""
    statistics_crops: Count = 4096
    """The most training crops from which a detector computes statistics such as a centre or a covariance."""
    augment: bool = False
    """Whether to train on perturbed crops."""

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        # A saved recipe lists every parameter, so only a value other than the default counts as given.
        if self.updates is not None and (self.epoch_size or self.epochs != type(self).model_fields["epochs"].default):
            raise ValueError("`updates` replaces `epochs` and `epoch_size`, so give one budget or the other")
        return self

    def updates_per_epoch(self, train_crops: int) -> list[int]:
        """Returns the number of optimiser steps in each epoch, given the size of the training split."""
        if self.updates is None:
            return [math.ceil((self.epoch_size or train_crops) / self.batch)] * self.epochs
        parts = min(self.validations, self.updates)
        return [self.updates * (part + 1) // parts - self.updates * part // parts for part in range(parts)]

    def total_updates(self, train_crops: int) -> int:
        """Returns the number of optimiser steps of a training that does not stop early."""
        return sum(self.updates_per_epoch(train_crops))

    @property
    def trains(self) -> bool:
        """Whether training makes any update."""
        return self.total_updates(1) > 0

    @property
    def one_class(self) -> bool:
        return self.supervision != "true fakes"

    @property
    def roles(self) -> tuple[str, ...]:
        """The roles of the datasets that it trains on."""
        return ("pretrain", "target") if self.train_on == "both" else (self.train_on,)

    @property
    def modules(self) -> tuple[str, str]:
        """The modules that define this recipe and its detector."""
        return type(self).__module__, self.implementation.partition(":")[0]

    @property
    def missing(self) -> str | None:
        """Why its detector cannot be loaded on this machine, or None if it can."""
        return None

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
        from detectors.downloads import timm_weights

        return timm_weights(str(self.weights).removeprefix("timm/"))

    @property
    def reads(self) -> tuple[Modality, ...]:
        """The modalities that it reads. Unless `visual` is among them, a crop that lacks any one gets no score."""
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
        """Returns the detectors that the parent recipe named by the parameter `key` may use."""
        return (self.detector,)


class LocalRecipe(Recipe):
    """A recipe that names a file by its path in the workspace."""

    _root: Path = PrivateAttr(default_factory=Path)

    def model_post_init(self, context: Any) -> None:
        self._root = context["root"] if context else Path()

    @property
    def root(self) -> Path:
        """The folder at which its relative paths start."""
        return self._root


class TimmRecipe(Recipe):
    """The parameters of a detector that is built on a timm model."""

    architecture = ("backbone", "size")

    backbone: str = "efficientnet_b0.ra_in1k"
    """The name of a timm model."""
    pretrained: bool = True
    """Whether the backbone starts from its published weights."""
    size: Size = 224

    @property
    def weights(self) -> str | None:
        return f"timm/{self.backbone}" if self.pretrained else None


class BlendingRecipe(Recipe):
    """The parameters of a classifier that makes its own fakes from real crops. `true_fakes` adds the dataset's."""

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
    """Returns the recipe class of each detector that a study can train, by name: built in, or from a plug-in."""
    package = importlib.import_module("detectors.recipes")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return _REGISTERED | {name: kind for name, kind in load_plugins().items() if not isinstance(kind, Exception)}


@cache
def load_plugins() -> dict[str, type[Recipe] | Exception]:
    """Returns the recipe class of each `operabench.detectors` entry point, or the error that importing it raised."""
    loaded: dict[str, type[Recipe] | Exception] = {}
    for point in entry_points(group="operabench.detectors"):
        try:
            loaded[point.name] = point.load()
        except Exception as error:  # A plug-in may raise anything, and must not stop the other detectors.
            loaded[point.name] = error
    return loaded
