"""What every format of model is read into."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor


@dataclass
class Description:
    """All that is needed to rebuild a network, apart from its weights. It is stored as JSON."""

    format: str
    """The module of this package whose `build` makes the network from `structure`."""
    structure: dict[str, Any]
    size: int | None = None
    mean: float | list[float] | None = None
    std: float | list[float] | None = None
    labels: list[str] = field(default_factory=list)


Weights = dict[str, Tensor]


def in_fixed_batches(network: Callable[[Tensor], Tensor], images: Tensor, batch: int | None) -> Tensor:
    """Runs a network that accepts only this batch size, if it has one, by splitting and padding the images."""
    if not batch:
        return network(images)
    padding = images[-1:].expand(-len(images) % batch, -1, -1, -1)
    return torch.cat([network(part) for part in torch.cat([images, padding]).split(batch)])[: len(images)]


def square_side(height: int | None, width: int | None) -> int | None:
    """Returns the side of a network's input, or None if it takes any size."""
    if height != width:
        raise ValueError(f"it takes images of {height}×{width} pixels, and crops are square")
    return height
