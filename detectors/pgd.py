"""Projected gradient descent in the L∞ ball, on pixels in [0, 1]."""

from collections.abc import Callable

import torch
from torch import Tensor


def pgd(loss: Callable[[Tensor], Tensor], images: Tensor, epsilon: float, step: float, steps: int) -> Tensor:
    """Images within `epsilon` of the given ones that raise `loss`, from a random start."""
    low, high = (images - epsilon).clamp(min=0), (images + epsilon).clamp(max=1)
    attacked = (images + torch.empty_like(images).uniform_(-epsilon, epsilon)).clamp(low, high)
    for _ in range(steps):
        with torch.enable_grad():
            (gradient,) = torch.autograd.grad(loss(attacked.requires_grad_()), attacked)
        attacked = (attacked.detach() + step * gradient.sign()).clamp(low, high)  # x ← Π_ε(x + η·sign(∇ₓ loss))
    return attacked
