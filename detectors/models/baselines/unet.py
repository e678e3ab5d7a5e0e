"""A small residual U-Net, optionally conditioned on a diffusion time step."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate

FACTORS = (1, 1, 2, 4)
TIME = 64


class UNet(nn.Module):
    def __init__(self, inputs: int, outputs: int, width: int, timed: bool) -> None:
        super().__init__()
        widths = [width * factor for factor in FACTORS]
        self.time = nn.Sequential(nn.Linear(TIME, TIME), nn.SiLU(), nn.Linear(TIME, TIME), nn.SiLU()) if timed else None
        self.first = nn.Conv2d(inputs, width, 3, padding=1)
        self.down = nn.ModuleList(_Block(a, b, timed) for a, b in pairwise([width, *widths]))
        self.up = nn.ModuleList(_Block(a + b, b, timed) for a, b in pairwise(widths[::-1]))
        self.last = nn.Conv2d(width, outputs, 3, padding=1)

    def forward(self, images: Tensor, steps: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Returns the (B, outputs, S, S) output and the deepest feature maps."""
        time = None
        if self.time is not None and steps is not None:
            phases = steps[:, None] * torch.logspace(0, -math.log10(10_000), TIME // 2, device=steps.device)
            time = self.time(torch.cat([phases.sin(), phases.cos()], 1))
        x, skipped = self.first(images), []
        for number, block in enumerate(self.down):
            x = block(avg_pool2d(x, 2) if number else x, time)
            skipped.append(x)
        deepest = skipped.pop()
        for block in self.up:
            x = block(torch.cat([interpolate(x, scale_factor=2), skipped.pop()], 1), time)
        return self.last(x), deepest


class _Block(nn.Module):
    def __init__(self, before: int, after: int, timed: bool) -> None:
        super().__init__()
        self.first, self.second = (
            nn.Sequential(nn.GroupNorm(4, width), nn.SiLU(), nn.Conv2d(width, after, 3, padding=1))
            for width in (before, after)
        )
        self.shift = nn.Linear(TIME, after) if timed else None
        self.skip = nn.Identity() if before == after else nn.Conv2d(before, after, 1)

    def forward(self, x: Tensor, time: Tensor | None) -> Tensor:
        inner = self.first(x)
        return self.skip(x) + self.second(inner if self.shift is None else inner + self.shift(time)[..., None, None])
