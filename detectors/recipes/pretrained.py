"""Parameters of an image classifier that was trained elsewhere, and is only scored here."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from detectors.recipe import LocalRecipe, Rate, Recipe, Size

HUB = "hf-hub:"
SELF_CONTAINED = (".onnx", ".pt2")
"""The files that hold a whole network, and nothing about its input's normalisation."""
CHECKPOINTS = (".safetensors", ".pth", ".pt", ".bin")
TRAINING = Recipe.model_fields.keys() - {"detector", "size", "train_on"}
type Channels[Value] = Value | Annotated[list[Value], Field(min_length=3, max_length=3)]


class Pretrained(LocalRecipe):
    implementation = "detectors.models.pretrained.detector:PretrainedDetector"
    supervision = "not stated"
    trained_elsewhere = True

    model: Annotated[str, Field(min_length=1)]
    """An `.onnx` or `.pt2` file, a timm checkpoint, a Hugging Face model's folder, or `hf-hub:OWNER/NAME`."""
    timm_model: str | None = None
    """For a timm checkpoint, the name of its architecture."""
    size: Size | None = None  # type: ignore[assignment]
    """The side of its input in pixels, if the model does not say."""
    mean: Channels[float] | None = None
    """With `std`, its normalisation: it receives (x - mean) / std, for pixels x from 0 to 1."""
    std: Channels[Rate] | None = None
    """One number, or one for each channel, as `mean` is."""
    channels: Literal["rgb", "bgr"] = "rgb"
    """The order of its input's channels, and of `mean` and `std`: `rgb` or `bgr`."""
    output: Literal["logits", "probabilities"] = "logits"
    """What it gives: `logits` or `probabilities`."""
    train_on: Literal["pretrain", "target", "both"] = "target"
    """The role of the datasets whose validation clips set its threshold."""
    fake_class: Annotated[int, Field(ge=0)] | str | Annotated[list[int | str], Field(min_length=1)] | None = None
    """The number or label of the fake class, or a list of them. A single output is taken to be class 1."""
    trained_on: str = "unknown"
    """The datasets that it was trained on, for the tables."""
    epochs: int = 0
    choose_epoch: bool = False

    @model_validator(mode="after")
    def _check(self) -> Self:
        fields = type(self).model_fields
        if given := sorted(name for name in TRAINING if getattr(self, name) != fields[name].default):
            raise ValueError(f"a pretrained model is not trained here, so it takes no `{given[0]}`")
        if self.suffix in SELF_CONTAINED and (self.mean is None or self.std is None):
            raise ValueError(
                f"{self.model} does not say how its input is normalised. Give `mean` and `std`: 0 and 1 mean pixels "
                "from 0 to 1, and ImageNet's are [0.485, 0.456, 0.406] and [0.229, 0.224, 0.225]"
            )
        if self.suffix in CHECKPOINTS and not self.timm_model:
            raise ValueError(
                f"{self.model} needs `timm_model`, which names its architecture. Export any other network to `.onnx` "
                "or `.pt2`, because TorchScript and pickled modules can run code"
            )
        if self.timm_model and self.suffix not in CHECKPOINTS:
            raise ValueError(f"`timm_model` goes with a checkpoint file: {', '.join(CHECKPOINTS)}")
        return self

    @property
    def repository(self) -> str | None:
        """The model's repository on Hugging Face, unless it is a local path."""
        return self.model.removeprefix(HUB) if self.model.startswith((HUB, "timm/")) else None

    @property
    def path(self) -> Path:
        """The model's file or folder, unless it is on Hugging Face."""
        return self.root / Path(self.model).expanduser()

    @property
    def missing_model(self) -> str | None:
        """The error message for a local model that does not exist, or None."""
        if self.repository or self.path.exists():
            return None
        return f"The model {self.path} does not exist. A model on Hugging Face is named `{HUB}OWNER/NAME`."

    @property
    def suffix(self) -> str:
        return "" if self.repository else Path(self.model).suffix.lower()

    @property
    def one_class(self) -> bool:
        return False

    @property
    def differentiable(self) -> bool:  # type: ignore[override]
        return self.suffix != ".onnx"

    @property
    def weights(self) -> str:
        return HUB + self.repository if self.repository else Path(self.model).name

    @property
    def weights_file(self) -> str | None:
        return None if self.repository else self.model

    def download_weights(self) -> Path | None:
        from detectors.models.pretrained.files import download

        return download(self.repository) if self.repository else None
