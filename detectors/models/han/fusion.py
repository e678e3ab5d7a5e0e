"""Han's score fusion: p_f = αp_v + βp_a + γp_m, over the modalities that are present."""

from itertools import product

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as bce
from torch.nn.functional import logsigmoid

GRID = 10


def fused_logits(logits: Tensor, present: Tensor, weights: Tensor) -> Tensor:
    """Fuses (B, branches) logits into (B,). The weights' sum cancels in p_f / (1 − p_f), which renormalises them."""
    shares = (weights * present).log()
    return (shares + logsigmoid(logits)).logsumexp(1) - (shares + logsigmoid(-logits)).logsumexp(1)


def best_weights(logits: Tensor, present: Tensor, labels: Tensor) -> Tensor:
    """Returns the weights on a 0.1 grid with the least log-loss. The visual branch gets at least 0.1."""
    others = product(range(GRID), repeat=logits.shape[1] - 1)
    grid = torch.tensor([[GRID - sum(shares), *shares] for shares in others if sum(shares) < GRID]) / GRID
    return grid[torch.stack([bce(fused_logits(logits, present, weights), labels) for weights in grid]).argmin()]
