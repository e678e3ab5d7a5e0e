"""Synthetic defects for training DRAEM and DiffusionAD. The textures are generated, not taken from a dataset."""

import math

import torch
from torch import Tensor
from torch.nn.functional import interpolate

THRESHOLD = 0.5
MAX_CELLS_LOG2 = 3


def with_defects(images: Tensor) -> tuple[Tensor, Tensor]:
    """Blends a texture into every odd-numbered image under a Perlin mask. Returns the images and (B, 1, S, S) masks."""
    count, side = len(images) // 2, images.shape[-1]
    defective, masks = images.clone(), images.new_zeros(len(images), 1, side, side)
    masks[1::2, 0] = perlin(count, side, images.device) > THRESHOLD
    textures = torch.stack([_texture(other) for other in images[: 2 * count : 2]])
    strength = images.new_empty(count, 1, 1, 1).uniform_(0.1, 1)
    defective[1::2] = torch.lerp(images[1::2], textures, masks[1::2] * strength)
    return defective, masks


def perlin(count: int, side: int, device: torch.device) -> Tensor:
    """Returns (count, side, side) Perlin noise with 1, 2, 4 or 8 cells on each axis, scaled so that its extreme is 1.

    Each grid node adds its gradient's dot product with the offset from it, times a weight that fades with distance.
    Both factor into the two axes, so the sum over nodes is two matrix products.
    """
    nodes = torch.arange(2**MAX_CELLS_LOG2 + 1, device=device)
    cells = 2 ** torch.randint(MAX_CELLS_LOG2 + 1, (2, count, 1, 1), device=device)
    offsets = (torch.arange(side, device=device)[:, None] + 0.5) * cells / side - nodes  # (2, count, side, nodes)
    nearness = (1 - offsets.abs()).clamp(min=0)
    weights = nearness**3 * (nearness * (6 * nearness - 15) + 10)
    (weight_y, weight_x), (offset_y, offset_x) = weights, weights * offsets
    angles = torch.rand(count, len(nodes), len(nodes), device=device) * 2 * math.pi
    noise = weight_y @ angles.cos() @ offset_x.mT + offset_y @ angles.sin() @ weight_x.mT
    low, high = noise.amin((1, 2), keepdim=True), noise.amax((1, 2), keepdim=True)
    return noise / torch.where(high >= -low, high, low)


def _texture(other: Tensor) -> Tensor:
    """Returns another crop rotated with its channels shuffled, or coloured noise of a random grain."""
    if torch.rand(()) < 0.5:
        turned = other.rot90(int(torch.randint(1, 4, ())), (1, 2))
        return torch.stack([turned[channel] for channel in torch.randperm(3).tolist()])
    grain = max(2, other.shape[-1] >> int(torch.randint(0, 5, ())))
    return interpolate(torch.rand(1, 3, grain, grain, device=other.device), other.shape[-2:], mode="bilinear")[0]
