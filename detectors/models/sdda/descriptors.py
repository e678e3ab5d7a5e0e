"""SDDA's four descriptors of how far the spatial and the frequency features of a crop differ."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

NAMES = ("lsd", "gpd", "lrd", "tcd")
SOBEL = torch.tensor([[-1.0, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 8


def descriptors(spatial: Sequence[Tensor], frequency: Sequence[Tensor]) -> Tensor:
    """Returns the (B, 4) descriptors, given each domain's (B, C, H, W) outputs of layers 2, 3 and 4."""
    # Every step before a norm is linear, so each descriptor is a norm of the difference between the domains' means.
    with torch.autocast(spatial[0].device.type, enabled=False):
        gaps = [s.float().mean((2, 3)) - f.float().mean((2, 3)) for s, f in zip(spatial, frequency, strict=True)]
        local = (spatial[0].float().mean(1) - frequency[0].float().mean(1))[:, None]  # (2) M_s² − M_f²
        padded = functional.pad(local, (1, 1, 1, 1), mode="replicate")
        gradients = functional.conv2d(padded, torch.stack([SOBEL, SOBEL.T])[:, None].to(local))
        lsd = gradients.abs().sum(1).mean((1, 2))  # (3) local structural deviation
        gpd = gaps[1].mean(1).abs()  # (4) global pattern discrepancy
        lrd = (local - functional.avg_pool2d(padded, 3, 1)).abs().mean((1, 2, 3))  # (5, 6) local residual difference
        tcd = torch.stack([gap.norm(dim=1) for gap in gaps]).mean(0)  # (7, 8) total consistency deviation
    return torch.stack([lsd, gpd, lrd, tcd], dim=1)
