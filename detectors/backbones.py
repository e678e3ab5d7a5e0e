"""Trunks from timm."""

from typing import Any

import timm

from operadata.errors import InputError


def create_trunk(name: str, size: int, pretrained: bool) -> Any:
    """Without its classifier. Weights that cannot be had are an error, never a silent random start."""
    if not timm.is_model(name):
        raise InputError(f"timm has no backbone named {name!r}.")
    try:
        config = timm.models.get_pretrained_cfg(name)
        sized = {"img_size": size} if config and config.fixed_input_size else {}
        return timm.create_model(name, pretrained, num_classes=0, **sized)  # type: ignore[arg-type]
    except Exception as error:  # The hub's and the network's errors share no narrower base.
        raise InputError(f"The weights of {name} could not be loaded from Hugging Face: {error}") from error
