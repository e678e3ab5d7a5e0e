"""OperaBench's command, and its Python interface for prediction."""

from os import PathLike
from typing import TYPE_CHECKING

import operadata  # noqa: F401  Switches telemetry off before ONNX Runtime starts.

if TYPE_CHECKING:
    from operabench.prediction import Predictor


def load(model: str | PathLike[str], face_models: str | None = None, as_is: bool = False) -> Predictor:
    """Open a run's folder, or one model inside it, for prediction. The options are those of `operabench predict`."""
    from operabench.prediction import Predictor

    return Predictor(model, face_models, as_is)
