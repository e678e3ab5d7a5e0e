"""A classifier of how each part of a face changes over two seconds.

A living face changes everywhere in ways that no warp explains. A warped portrait does not, and a dubbed face does
so around the mouth alone, or with less detail there. The network gets only ratios of energies.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d
from torch.nn.functional import binary_cross_entropy_with_logits as bce

from detectors.base import Detector, cosine
from detectors.classifier import probability
from detectors.data.batch import Batch, Windows
from detectors.models.talking.animating import animated, degraded
from detectors.recipes.talking import Dynamics

GRID = 6
REDUCTIONS = (1, 2)
LAGS = (1, 6)
FEATURES = len(REDUCTIONS) * (3 + len(LAGS)) * GRID * GRID // 2
FLOOR = 2e-6


class DynamicsNetwork(nn.Sequential):
    def __init__(self) -> None:
        layers = nn.Dropout(0.2), nn.Linear(FEATURES, 64), nn.SiLU(), nn.Dropout(0.2), nn.Linear(64, 1), nn.Flatten(0)
        super().__init__(nn.BatchNorm1d(FEATURES), *layers)

    def of_windows(self, windows: Windows) -> Tensor:
        """Returns the logit of each crop's window, (B,)."""
        return self(energies(windows.faces / 255, windows.mask))[windows.index]


class DynamicsDetector(Detector[Dynamics]):
    half_precision = False
    reads_flow = False

    def __init__(self, recipe: Dynamics) -> None:
        super().__init__(recipe)
        self.network = DynamicsNetwork()

    def loss(self, batch: Batch) -> Tensor:
        """Returns the class-balanced loss on the batch's windows and on a pseudo-fake made from each real one."""
        assert batch.windows
        faces, mask = batch.windows.faces[batch.windows.index] / 255, batch.windows.mask[batch.windows.index]
        real = batch.labels == 0
        faces, mask = torch.cat([faces, animated(faces[real], mask[real])]), torch.cat([mask, mask[real]])
        labels = torch.cat([batch.labels, 1 - batch.labels[real]])
        weights = torch.where(labels == 1, 0.5 / labels.mean(), 0.5 / (1 - labels.mean()))
        return bce(self.network(energies(degraded(faces), mask)), labels, weights)

    def score(self, batch: Batch) -> dict[str, Tensor]:
        assert batch.windows
        return {"score": probability(self.network.of_windows(batch.windows))}

    def lr_factor(self, done: float) -> float:
        return cosine(done)


def energies(faces: Tensor, mask: Tensor) -> Tensor:
    """Maps (W, 50, 96, 96) faces to (W, FEATURES) log energies relative to edge energy, averaging left and right."""
    weights = mask / mask.sum(1, keepdim=True)
    maps = []
    for reduction in REDUCTIONS:
        small = avg_pool2d(faces, reduction)
        edges, coarser = (_edges(view, mask[:, ::4]) for view in (small[:, ::4], avg_pool2d(small[:, ::4], 2)))
        mean = (small * weights[..., None, None]).sum(1, keepdim=True)
        change, basis = _cells(small - mean), _rigid_basis(mean)
        residual = change - change @ basis @ basis.mT
        found = [_energy(change, mask), _energy(residual, mask)]
        for lag in LAGS:
            found.append(_energy(residual[:, :, lag:] - residual[:, :, :-lag], mask[:, lag:] & mask[:, :-lag]))
        maps += [energy - edges for energy in (coarser, *found)]
    grid = torch.stack(maps, 1).unflatten(2, (GRID, GRID))
    return (grid + grid.flip(-1))[..., : GRID // 2].flatten(1) / 2


def _rigid_basis(mean: Tensor) -> Tensor:
    """Returns a (W, cells, pixels, 11) orthonormal basis for moving, blurring or relighting the mean face's cells."""
    steps = torch.linspace(-1, 1, mean.shape[-1], device=mean.device)
    x, y = torch.gradient(mean, dim=(-1, -2))
    affine = [slope * place for slope in (x, y) for place in (1, steps, steps[:, None])]
    curvature = [*torch.gradient(x, dim=(-1, -2)), *torch.gradient(y, dim=-2)]
    return torch.linalg.qr(_cells(torch.cat([torch.ones_like(mean), mean, *affine, *curvature], 1)).mT).Q


def _edges(faces: Tensor, mask: Tensor) -> Tensor:
    return torch.logaddexp(*(_energy(_cells(slope), mask) for slope in torch.gradient(faces, dim=(-1, -2))))


def _cells(faces: Tensor) -> Tensor:
    """Splits (W, T, S, S) faces into grid cells, (W, cells, T, pixels)."""
    count, frames = faces.shape[:2]
    tiles = faces.unflatten(3, (GRID, -1)).unflatten(2, (GRID, -1))
    return tiles.permute(0, 2, 4, 1, 3, 5).reshape(count, GRID * GRID, frames, -1)


def _energy(cells: Tensor, mask: Tensor) -> Tensor:
    """Returns each cell's log mean square over the unmasked frames, (W, cells)."""
    weights = mask / mask.sum(1, keepdim=True).clamp(min=1)
    return ((cells.square().mean(3) * weights[:, None]).sum(2) + FLOOR).log()
