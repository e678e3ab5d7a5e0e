"""Downloading pretrained weights into the caches that timm, OpenCLIP and face-alignment load them from."""

from pathlib import Path
from urllib.parse import urlparse

import timm
import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError

from detectors.errors import NotRun
from operadata.common.errors import InputError

HUB_FILES = ("model.safetensors", "pytorch_model.bin")
"""The files that timm looks for in a repository, in its order."""
FAN_URL = "https://www.adrianbulat.com/downloads/python-fan/2DFAN4-11f355bf06.pth.tar"


def timm_weights(name: str) -> Path:
    """Returns the file from which timm loads the named model's pretrained weights."""
    if not timm.is_model(name):
        raise InputError(f"timm has no backbone named {name!r}.")
    try:
        config = timm.models.get_pretrained_cfg(name)
        if config and config.hf_hub_id:
            return _from_hub(config.hf_hub_id, config.hf_hub_filename)
        if config and config.url:
            return _from_url(str(config.url))
    except Exception as error:  # Hub and network errors have no narrower common base class.
        raise InputError(f"{name}: its weights could not be downloaded: {error}") from error
    raise InputError(f"{name}: timm has no pretrained weights for it. Set `pretrained: false`.")


def clip_weights(architecture: str, tag: str) -> Path:
    """Returns the file from which OpenCLIP loads the weights with this tag."""
    import open_clip

    if not (source := open_clip.get_pretrained_cfg(architecture, tag)):
        tags = ", ".join(open_clip.list_pretrained_tags_by_model(architecture)) or "none"
        raise InputError(f"repdfd: `clip_weights` is neither a safetensors file nor a tag of {architecture} ({tags}).")
    try:
        return Path(open_clip.download_pretrained(source))
    except Exception as error:  # Hub and network errors have no narrower common base class.
        raise NotRun(f"its CLIP weights, {architecture} ({tag}), could not be downloaded") from error


def fan_weights() -> Path:
    """Returns the file from which the face-alignment package loads its 2D network."""
    try:
        return _from_url(FAN_URL)
    except OSError as error:
        raise NotRun(f"FAN's weights could not be downloaded from {FAN_URL}") from error


def _from_url(url: str) -> Path:
    path = Path(torch.hub.get_dir(), "checkpoints", Path(urlparse(url).path).name)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.hub.download_url_to_file(url, str(path), progress=False)
    return path


def _from_hub(repository: str, name: str | None) -> Path:
    preferred, other = HUB_FILES
    try:
        return Path(hf_hub_download(repository, name or preferred))
    except EntryNotFoundError:
        return Path(hf_hub_download(repository, name or other))
