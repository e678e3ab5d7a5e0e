"""Reads an image classifier of Hugging Face Transformers, if that library itself defines its architecture."""

import json
from pathlib import Path
from typing import Any

from safetensors.torch import load_file
from torch import Tensor, nn

from detectors.models.pretrained.files import CONFIG, PREPROCESSOR, WEIGHTS
from detectors.models.pretrained.network import Description, Weights, square_side
from detectors.recipes.pretrained import Pretrained

LOADING_KEYS = ("auto_map", "quantization_config", "transformers_weights", "use_kernels", "kernel_config")
"""Settings that make Transformers import or download code, or open other files. So do `…_implementation` keys."""


class TransformersNetwork(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, images: Tensor) -> Tensor:
        return self.model(pixel_values=images).logits


def read(path: Path, recipe: Pretrained) -> tuple[Description, Weights]:
    structure = json.loads((path / CONFIG).read_bytes())
    empty: Any = build(structure).model
    # This converts the names in the file to those of the installed version.
    model, loaded = type(empty).from_pretrained(
        None, config=empty.config, state_dict=load_file(path / WEIGHTS), output_loading_info=True
    )
    if loaded["missing_keys"]:
        raise ValueError(f"it is not a whole classifier: it has no weights for {min(loaded['missing_keys'])}")
    inputs = json.loads((path / PREPROCESSOR).read_bytes()) if (path / PREPROCESSOR).exists() else {}
    labels = [label for _, label in sorted(model.config.id2label.items())]
    description = Description("transformers_model", structure, recipe.size or _size(inputs), labels=labels)
    if inputs:
        description.mean, description.std = _normalisation(inputs)
    return description, TransformersNetwork(model).state_dict()


def build(structure: dict[str, Any]) -> TransformersNetwork:
    try:
        import transformers
    except ImportError as error:
        raise ValueError("it needs Transformers. Install `operabench[huggingface]`") from error
    settings = _without_loading_keys(structure)
    kind = settings.pop("model_type", None)
    if kind not in transformers.CONFIG_MAPPING:
        raise ValueError(f"Transformers does not define its architecture, {kind!r}, and its own code is never run")
    config = transformers.AutoConfig.for_model(kind, **settings)
    if type(config) not in transformers.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING:
        raise ValueError(f"{kind!r} is not an image classifier")
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModelForImageClassification.from_config(config, trust_remote_code=False)
    return TransformersNetwork(model.float())


def _without_loading_keys(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_loading_keys(value) if isinstance(value, dict) else value
        for key, value in settings.items()
        if not (key.startswith("_") or "implementation" in key or key in LOADING_KEYS)
    }


def _size(inputs: dict[str, Any]) -> int | None:
    size = inputs.get("crop_size") if inputs.get("do_center_crop") else inputs.get("size")
    if isinstance(size, dict):
        return size.get("shortest_edge") or square_side(size.get("height"), size.get("width"))
    return size


def _normalisation(inputs: dict[str, Any]) -> tuple[Any, Any]:
    """Returns the mean and standard deviation for pixels from 0 to 1, or Nones if the settings do not tell them."""
    unusual = ("rescale_offset", "do_flip_channel_order", "include_top")
    if any(inputs.get(key) for key in unusual) or not inputs.get("do_rescale", True):
        return None, None
    if abs(inputs.get("rescale_factor", 1 / 255) * 255 - 1) > 1e-6:
        return None, None
    return (inputs.get("image_mean"), inputs.get("image_std")) if inputs.get("do_normalize", True) else (0.0, 1.0)
