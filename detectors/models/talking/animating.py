"""Makes pseudo-fakes from real windows of (W, 50, S, S) grey faces in [0, 1], imitating talking-head generators."""

import math

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample, interpolate


def animated(faces: Tensor, mask: Tensor) -> Tensor:
    """Turns each window into one of three fakes: dubbed footage, a dubbed portrait, or a portrait warped to speak."""
    count, frames = mask.shape
    kind = torch.randint(3, (count, 1, 1, 1), device=faces.device)
    seen = torch.multinomial(mask.float(), 1)
    portrait = _warped_portrait(faces[torch.arange(count)[:, None], seen], frames, speaking=kind == 2)
    # The dubbed lips are the window's own, played backwards over the frames that show the face.
    places, length = mask.float().argsort(dim=1, descending=True, stable=True), mask.sum(1, keepdim=True)
    backwards = places.gather(1, (length - 1 - torch.arange(frames, device=faces.device)) % length)
    lips = _softened(faces[torch.arange(count)[:, None], backwards], 1.2, 3)
    return torch.lerp(torch.where(kind == 0, faces, portrait), lips, _mouth(faces) * (kind < 2))


def degraded(faces: Tensor) -> Tensor:
    """Augments both classes with flips, blur, noise, and a codec-like dead zone that drops small changes."""
    faces = torch.where(_uniform(faces, 0, 1) < 0.5, faces.flip(-1), faces)
    faces = _softened(faces, 0.5, 2) * _uniform(faces, 0.7, 1.2)
    faces = faces + torch.randn_like(faces) * _uniform(faces, -0.004, 0.006).clamp(min=0)
    dead_zone = _uniform(faces, -0.01, 0.015)[:, 0].clamp(min=0)
    frames = [faces[:, 0]]
    for frame in faces.unbind(1)[1:]:
        frames.append(torch.where((frame - frames[-1]).abs() < dead_zone, frames[-1], frame))
    return torch.stack(frames, 1)


def _warped_portrait(portrait: Tensor, frames: int, speaking: Tensor) -> Tensor:
    """Animates one (W, 1, S, S) frame with a smooth warp, and with the jitter that face alignment adds."""
    count, side, device = len(portrait), portrait.shape[-1], portrait.device

    def wave(shape: tuple[int, ...], knots: int) -> Tensor:
        """Returns (W, frames, *shape) noise that is smooth in time."""
        values = torch.randn(count, math.prod(shape), knots, device=device)
        return interpolate(values, frames, mode="linear").mT.reshape(count, frames, *shape)

    shake = (wave((2, 3), frames) + 2 * wave((2, 3), 14)) * _uniform(portrait, 0.0005, 0.004)
    grid = affine_grid((torch.eye(2, 3, device=device) + shake).flatten(0, 1), [count * frames, 1, side, side], False)
    sway = (wave((2 * 4, 4), 4) * _uniform(portrait, -0.01, 0.025).clamp(min=0)).reshape(-1, 2, 4, 4)
    grid = grid + interpolate(sway, side, mode="bilinear").movedim(1, -1)
    jaw = wave((1, 1), 14) * _uniform(portrait, 0.01, 0.05) * speaking * _mouth(portrait, top=0.72)
    grid[..., 1] -= jaw.flatten(0, 1)
    moved = grid_sample(portrait, grid.reshape(count, frames * side, side, 2), "bilinear", "border", False)
    return moved.view(count, frames, side, side)


def _mouth(faces: Tensor, top: float = 0.6) -> Tensor:
    """Returns a (W, 1, S, S) soft mask of the lower face."""
    steps = torch.linspace(0, 1, faces.shape[-1], device=faces.device)
    edge = _uniform(faces, 0.01, 0.04)
    below = ((steps[:, None] - top - _uniform(faces, -0.05, 0.06)) / edge).sigmoid()
    return below * ((_uniform(faces, 0.16, 0.3) - (steps - 0.5).abs()) / edge).sigmoid()


def _softened(faces: Tensor, least: float, most: float) -> Tensor:
    """Downsamples each window by a random factor and upsamples it again. A factor under 1 changes nothing."""
    side = faces.shape[-1]
    sides = [min(side, round(side / factor)) for factor in _uniform(faces, least, most).flatten().tolist()]
    shrunk = (interpolate(window[None], small, mode="area") for window, small in zip(faces, sides, strict=True))
    return torch.cat([interpolate(window, side, mode="bilinear") for window in shrunk])


def _uniform(faces: Tensor, low: float, high: float) -> Tensor:
    return torch.empty(len(faces), 1, 1, 1, device=faces.device).uniform_(low, high)
