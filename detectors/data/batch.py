"""What a detector is shown: crops and, if it asks for them, the windows around them."""

from dataclasses import dataclass, fields

import torch
from torch import Tensor


@dataclass(frozen=True)
class Windows:
    """Crops that share a window share its row, so W is at most B. What a mask rules out is padding, not data."""

    index: Tensor
    """(B,): each crop's window, or -1 if it has none."""
    faces: Tensor
    """(W, 50, 96, 96) grey bytes."""
    mouths: Tensor
    """(W, 50, 48, 48) in [0, 1]."""
    features: Tensor
    """(W, 50, 144) of motion."""
    mask: Tensor
    """(W, 50): the frames that show the face."""
    mel: Tensor
    """(W, 80, 160)."""
    paired: Tensor
    """(W, 46): the runs of five frames that have both face and sound throughout."""

    def to(self, device: torch.device) -> "Windows":
        return Windows(*(getattr(self, field.name).to(device) for field in fields(self)))


@dataclass(frozen=True)
class Batch:
    images: Tensor
    """(B, 3, size, size) RGB in [0, 1], perturbed if a change was asked for."""
    clean: Tensor
    """The same crops, never perturbed."""
    labels: Tensor
    """(B,): 1 for a fake."""
    windows: Windows | None = None
    """None if no crop of the batch has one."""

    def to(self, device: torch.device) -> "Batch":
        images = self.images.to(device)
        clean = images if self.clean is self.images else self.clean.to(device)
        return Batch(images, clean, self.labels.to(device), self.windows and self.windows.to(device))
