"""Stacks of convolutions that downsample or upsample an image by two at each step."""

from collections.abc import Sequence
from itertools import pairwise

from torch import nn


def downsampling(widths: Sequence[int]) -> nn.Sequential:
    """Builds an encoder whose every step is a 4×4 convolution of stride 2, batch normalisation and LeakyReLU."""
    steps = ((nn.Conv2d(a, b, 4, 2, 1, bias=False), nn.BatchNorm2d(b), nn.LeakyReLU(0.2)) for a, b in pairwise(widths))
    return nn.Sequential(*(layer for step in steps for layer in step))


def upsampling(latent: int, side: int, widths: Sequence[int]) -> nn.Sequential:
    """Builds a decoder from (B, latent) to RGB in [0, 1]. It starts at `side` pixels and doubles once per width."""
    layers = [nn.Linear(latent, widths[0] * side**2), nn.Unflatten(1, (widths[0], side, side))]
    for before, after in pairwise([*widths, 3]):
        layers += [nn.BatchNorm2d(before), nn.LeakyReLU(0.2), nn.ConvTranspose2d(before, after, 4, 2, 1)]
    return nn.Sequential(*layers, nn.Sigmoid())
