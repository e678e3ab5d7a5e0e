"""A detector's input: a batch of crops and, if it reads them, the two-second windows around them."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace

import torch
from torch import Tensor


@dataclass(frozen=True)
class Windows:
    """The W distinct windows of a batch of B crops. Values that a mask excludes are padding and must not be read."""

    index: Tensor
    """(B,): each crop's window, or -1 if it has none."""
    faces: Tensor
    """(W, 50, 96, 96): greyscale faces, as uint8."""
    mouths: Tensor
    """(W, 50, 48, 48): greyscale mouths, in [0, 1]."""
    features: Tensor
    """(W, 50, 144): motion features."""
    mask: Tensor
    """(W, 50): the frames that show the face."""
    mel: Tensor
    """(W, 80, 160): log-mel spectrograms."""
    paired: Tensor
    """(W, 46): the runs of five frames that have both face and sound throughout."""

    def apply(self, function: Callable[[Tensor], Tensor]) -> "Windows":
        return Windows(*(function(getattr(self, field.name)) for field in fields(self)))


@dataclass(frozen=True)
class Batch:
    images: Tensor
    """(B, 3, size, size) RGB in [0, 1], perturbed if a change was asked for."""
    clean: Tensor
    """The same crops, never perturbed."""
    labels: Tensor
    """(B,): 1 for a fake."""
    windows: Windows | None = None
    """None if no crop in the batch has a window."""

    def with_pixels(self, function: Callable[[Tensor], Tensor]) -> "Batch":
        """Returns the batch with `function` applied to `images` and `clean`, only once if they are one tensor."""
        images = function(self.images)
        return replace(self, images=images, clean=images if self.clean is self.images else function(self.clean))

    def to(self, device: torch.device) -> "Batch":
        def move(tensor: Tensor) -> Tensor:
            return tensor.to(device, non_blocking=device.type == "cuda")

        windows = self.windows and self.windows.apply(move)
        return replace(self.with_pixels(move), labels=move(self.labels), windows=windows)
