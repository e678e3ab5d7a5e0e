"""Synthetic defects for training DRAEM and DiffusionAD. The textures are generated, not taken from a dataset."""

import math

import torch
from torch import Tensor
from torch.nn.functional import interpolate

THRESHOLD = 0.5


def with_defects(images: Tensor) -> tuple[Tensor, Tensor]:
    """Blends a texture into every second image under a Perlin mask. Returns the images and the (B, 1, S, S) masks."""
    count, side = len(images), images.shape[-1]
    masks = torch.stack([(perlin(side) > THRESHOLD) & bool(number % 2) for number in range(count)])[:, None].to(images)
    textures = torch.stack([_texture(other) for other in images.roll(1, 0)])
    strength = torch.empty(count, 1, 1, 1).uniform_(0.1, 1).to(images)
    return torch.lerp(images, textures, masks * strength), masks


def perlin(side: int) -> Tensor:
    """Returns (side, side) Perlin noise on a random grid, scaled so that its extreme is 1."""
    down, across = (2 ** int(power) for power in torch.randint(0, 4, (2,)))
    angles = torch.rand(down + 1, across + 1) * 2 * math.pi
    y, x = torch.meshgrid(*((torch.arange(side) + 0.5) * cells / side for cells in (down, across)), indexing="ij")
    row, column, y, x = y.long(), x.long(), y.frac(), x.frac()

    def slope(below: int, beside: int) -> Tensor:
        angle = angles[row + below, column + beside]
        return angle.cos() * (x - beside) + angle.sin() * (y - below)

    def fade(t: Tensor) -> Tensor:
        return t**3 * (t * (6 * t - 15) + 10)

    noise = torch.lerp(*(torch.lerp(slope(below, 0), slope(below, 1), fade(x)) for below in (0, 1)), fade(y))  # type: ignore[call-overload]
    return noise / noise.flatten()[noise.abs().argmax()]


def _texture(other: Tensor) -> Tensor:
    """Returns another crop rotated with its channels shuffled, or coloured noise of a random grain."""
    if torch.rand(()) < 0.5:
        return other.rot90(int(torch.randint(1, 4, ())), (1, 2))[torch.randperm(3)]
    grain = max(2, other.shape[-1] >> int(torch.randint(0, 5, ())))
    return interpolate(torch.rand(1, 3, grain, grain), other.shape[-2:], mode="bilinear")[0].to(other)
