"""A crop's log amplitude spectrum."""

import math

import torch
from torch import Tensor


def amplitude(images: Tensor) -> Tensor:
    """Returns each channel's log amplitude spectrum, with the lowest frequency in the middle."""
    if torch.onnx.is_in_onnx_export():
        return _by_matrices(images)
    return torch.fft.fftshift(torch.fft.fft2(images.float()), dim=(-2, -1)).abs().log1p()


def _by_matrices(images: Tensor) -> Tensor:
    """Computes the same spectrum with real matrix products, which every ONNX runtime supports."""
    side = int(images.shape[-1])
    steps = torch.arange(side)
    angles = ((steps[:, None] - side // 2) * steps % side).double() * (2 * math.pi / side)
    cos, sin = angles.cos().float(), angles.sin().float()
    even, odd = cos @ images, sin @ images
    return ((even @ cos.T - odd @ sin.T).square() + (odd @ cos.T + even @ sin.T).square()).sqrt().log1p()
