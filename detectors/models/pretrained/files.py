"""Finds a model's files, and tells which format they are in."""

import json
from contextlib import suppress
from pathlib import Path

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError

from detectors.recipes.pretrained import CHECKPOINTS, HUB, SELF_CONTAINED, Pretrained
from operadata.common.errors import InputError

CONFIG, PREPROCESSOR, WEIGHTS = "config.json", "preprocessor_config.json", "model.safetensors"


def download(repository: str) -> Path:
    """Downloads a classifier's settings and weights, and nothing else. Returns the file of weights."""
    try:
        if not _is_timm(Path(hf_hub_download(repository, CONFIG)).parent):
            with suppress(EntryNotFoundError):  # The recipe must then give the size and normalisation.
                hf_hub_download(repository, PREPROCESSOR)
        return Path(hf_hub_download(repository, WEIGHTS))
    except Exception as error:  # Hub and network errors have no narrower common base class.
        raise InputError(f"{HUB}{repository}: its {CONFIG} and {WEIGHTS} could not be downloaded: {error}") from error


def locate(recipe: Pretrained) -> tuple[Path, str]:
    """Returns the model's file or folder, and the module of this package that reads it."""
    if recipe.missing_model:
        raise InputError(recipe.missing_model)
    path = download(recipe.repository).parent if recipe.repository else recipe.path
    if path.is_dir():
        if lacking := [name for name in (CONFIG, WEIGHTS) if not (path / name).is_file()]:
            raise InputError(f"The model's folder {path} has no {' and no '.join(lacking)}.")
        return path, "timm_model" if _is_timm(path) else "transformers_model"
    if recipe.suffix not in (*SELF_CONTAINED, *CHECKPOINTS):
        raise InputError(f"The model {path} must end in one of: {', '.join((*SELF_CONTAINED, *CHECKPOINTS))}.")
    return path, {".onnx": "onnx_model", ".pt2": "exported_model"}.get(recipe.suffix, "timm_model")


def _is_timm(folder: Path) -> bool:
    config = json.loads((folder / CONFIG).read_bytes())
    return "architecture" in config and config.get("model_type", "timm_wrapper") == "timm_wrapper"
