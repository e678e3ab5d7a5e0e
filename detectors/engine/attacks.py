"""Projected gradient descent in the L∞ ball, on pixels in [0, 1]."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from detectors.data.batch import Batch, Windows
from detectors.data.windows import remeasured
from operadata.extraction.motion import MOUTH

TEST_STEPS = 10


def pgd(
    loss: Callable[..., Tensor],
    pixels: Sequence[Tensor],
    starts: Sequence[Tensor],
    epsilon: float,
    step: float,
    steps: int,
) -> list[Tensor]:
    """Returns pixels within `epsilon` of `pixels` that raise `loss`. `starts`, in [0, 1], sets the random start."""

    def projected(points: Sequence[Tensor]) -> list[Tensor]:
        return [p.clamp(x - epsilon, x + epsilon).clamp(0, 1) for p, x in zip(points, pixels, strict=True)]

    attacked = projected([x + epsilon * (2 * start.to(x) - 1) for x, start in zip(pixels, starts, strict=True)])
    for _ in range(steps):
        with torch.enable_grad():
            value = loss(*(x.requires_grad_() for x in attacked))
            gradients = torch.autograd.grad(value, attacked, materialize_grads=True)
        # x ← Π_ε(x + η·sign(∇ₓ loss))
        attacked = projected([x.detach() + step * g.sign() for x, g in zip(attacked, gradients, strict=True)])
    return attacked


def attack(score: Callable[[Batch], dict[str, Tensor]], batch: Batch, epsilon: float) -> Batch:
    """Returns the batch with adversarial crops and mouths. Optical flow is recomputed from the attacked mouths."""

    def with_pixels(images: Tensor, mouths: Tensor | None = None) -> Batch:
        windows = batch.windows if mouths is None or batch.windows is None else replace(batch.windows, mouths=mouths)
        return replace(batch, images=images, windows=windows)

    def loss(*pixels: Tensor) -> Tensor:  # Its gradient has the sign of the cross-entropy's.
        return (score(with_pixels(*pixels))["score"].cpu() * (1 - 2 * batch.labels.cpu())).sum()

    pixels = [batch.images, *([batch.windows.mouths] if batch.windows else [])]
    # Every crop gets the same random start, so that a crop's score does not depend on its batch.
    starts = [torch.rand(x.shape[1:], generator=torch.Generator().manual_seed(0)) for x in pixels]
    attacked = with_pixels(*pgd(loss, pixels, starts, epsilon, epsilon / 4, TEST_STEPS))
    return replace(attacked, windows=attacked.windows and _with_flow(attacked.windows))


def _with_flow(windows: Windows) -> Windows:
    faces = windows.faces.clone()
    faces[MOUTH] = (windows.mouths * 255).round().byte()
    each = zip(*(values.cpu().numpy() for values in (windows.features, faces, windows.mask)), strict=True)
    features = torch.from_numpy(np.stack([remeasured(*window) for window in each]))
    return replace(windows, faces=faces, features=features.to(windows.features))
