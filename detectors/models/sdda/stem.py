"""The encoder's first two layers, arranged for training on a CPU.

The first layer's maps are the largest by far, and normalising them takes several passes through main memory. A
convolution is linear, so their mean and variance follow from those of the input's 3×3 patches. The normalisation
then folds into the weights, and images can pass through both convolutions a few at a time, within the cache.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import conv2d, unfold

CHUNK_PIXELS = 2 * 256**2


def stem(first: Any, second: Any, images: Tensor) -> Tensor:
    """`second(first(images))`, with the same gradients. Each layer is a convolution, a BatchNorm and an activation."""
    if not (first.training and images.device.type == "cpu" and torch.is_grad_enabled()) or images.requires_grad:
        return second(first(images))
    convolution, norm, activation = first
    # The gradients of these two convolutions' weights take half as long with channels first.
    chunks = images.contiguous().split(max(1, CHUNK_PIXELS // images[0, 0].numel()))
    with torch.autocast("cpu", enabled=False):
        count, patch_mean, covariance = _patch_moments(chunks)
        rows = convolution.weight.flatten(1).double()
        mean, variance = (rows @ patch_mean).float(), (rows @ covariance * rows).sum(1).float()
    norm.running_mean.lerp_(mean.detach(), norm.momentum)
    norm.running_var.lerp_(variance.detach() * count / (count - 1), norm.momentum)
    norm.num_batches_tracked += 1
    scale = (variance + norm.eps).rsqrt()
    weight, bias = (convolution.weight * scale[:, None, None, None]).contiguous(), -mean * scale
    halve = partial(conv2d, weight=second[0].weight.contiguous(), stride=second[0].stride, padding=1)
    maps = [halve(activation(conv2d(chunk, weight, bias, padding=1))) for chunk in chunks]
    return second[1:](torch.cat([each.contiguous(memory_format=torch.channels_last) for each in maps]))


def _patch_moments(chunks: tuple[Tensor, ...]) -> tuple[int, Tensor, Tensor]:
    """The number of patches, their mean and their covariance."""
    count, sums, products = 0, torch.zeros((), dtype=torch.double), torch.zeros((), dtype=torch.double)
    centre = chunks[0].mean()  # Products of small numbers lose less to rounding.
    for chunk in chunks:
        patches = unfold(chunk, 3, padding=1).sub_(centre)
        count += patches[:, 0].numel()
        sums, products = sums + patches.sum((0, 2)).double(), products + (patches @ patches.mT).double().sum(0)
    mean = sums / count
    return count, mean + centre, products / count - mean.outer(mean)
