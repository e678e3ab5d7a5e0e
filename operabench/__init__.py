"""OperaBench's command, and its Python interface for prediction and for reading datasets."""

from os import PathLike
from typing import TYPE_CHECKING, Literal

import operadata  # noqa: F401  Switches telemetry off before ONNX Runtime starts.

if TYPE_CHECKING:
    from operabench.loaders.crops import CropDataset
    from operabench.loaders.videos import VideoDataset
    from operabench.prediction import Predictor


def load(model: str | PathLike[str], face_models: str | None = None, as_is: bool = False) -> Predictor:
    """Open a run's folder, or one model inside it, for prediction. The options are those of `operabench predict`."""
    from operabench.prediction import Predictor

    return Predictor(model, face_models, as_is)


def dataset(
    name: str,
    split: Literal["train", "val", "test"] = "train",
    fold: int = 0,
    *,
    protocol: str | None = None,
    size: int | None = None,
    windows: bool = False,
    frames: int | None = None,
    step: int = 1,
    workspace: str | PathLike[str] | None = None,
) -> CropDataset | VideoDataset:
    """Return a split as a PyTorch dataset of face crops or, with `frames`, of runs of that many whole frames.

    `size` resizes each picture to a square. `windows` adds the motion and sound around each crop. A run takes every
    `step`th frame. The default `workspace` is the one that contains the current directory.
    """
    from operabench.loaders.crops import CropDataset
    from operabench.loaders.selection import select

    if any(value is not None and value < 1 for value in (size, frames, step)):
        raise ValueError("`size`, `frames` and `step` must be at least 1.")
    if windows if frames else step != 1:
        raise ValueError("`windows` is for crops, and `step` is for runs of `frames`.")
    selection = select(name, split, fold, protocol, workspace)
    if not frames:
        return CropDataset(selection, size, windows)
    from operabench.loaders.videos import VideoDataset  # Only this imports decord.

    return VideoDataset(selection, frames, step, size)
