"""Stacks of convolutions that halve or double a picture."""

from collections.abc import Sequence
from itertools import pairwise

from torch import nn


def halving(widths: Sequence[int]) -> nn.Sequential:
    """Each step is a 4×4 convolution of stride 2, batch normalisation and LeakyReLU."""
    steps = ((nn.Conv2d(a, b, 4, 2, 1, bias=False), nn.BatchNorm2d(b), nn.LeakyReLU(0.2)) for a, b in pairwise(widths))
    return nn.Sequential(*(layer for step in steps for layer in step))


def doubling(latent: int, side: int, widths: Sequence[int]) -> nn.Sequential:
    """From (B, latent), through maps of `side` and the first width, to RGB in [0, 1]. Each width doubles the side."""
    layers = [nn.Linear(latent, widths[0] * side**2), nn.Unflatten(1, (widths[0], side, side))]
    for before, after in pairwise([*widths, 3]):
        layers += [nn.BatchNorm2d(before), nn.LeakyReLU(0.2), nn.ConvTranspose2d(before, after, 4, 2, 1)]
    return nn.Sequential(*layers, nn.Sigmoid())
