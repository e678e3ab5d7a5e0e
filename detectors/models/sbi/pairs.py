"""Batches of real crops beside the fakes that are made from them."""

from collections.abc import Iterator

import numpy as np
import torch

from detectors.base import Detector
from detectors.data.batch import Batch
from detectors.data.crops import Crops
from detectors.data.loading import Needs
from detectors.data.perturbations import Step, augment
from detectors.models.sbi.blending import self_blend, shared_jitter


def with_blends(
    reals: Crops,
    detector: Detector,
    batch: int,
    order: np.ndarray,
    rng: np.random.Generator,
    blend: Step = self_blend,
    jitter: Step = shared_jitter,
) -> Iterator[Batch]:
    """Yields batches whose first half is real crops in `order`, and whose second half is their blends."""

    def real(rng: np.random.Generator) -> list[Step]:
        return [jitter, *(augment(rng) if detector.recipe.augment else [])]

    def blended(rng: np.random.Generator) -> list[Step]:
        # The blend has its own random generator, so that a crop and its blend get the same jitter.
        return [lambda image, rng: blend(image, rng.spawn(1)[0]), *real(rng)]

    seed = int(rng.integers(2**31))
    needs = Needs(detector.recipe.size, clean=False, device=detector.device)
    halves = (reals.batches(needs, batch // 2, order, how, seed) for how in (real, blended))
    for plain, fakes in zip(*halves, strict=True):
        images = torch.cat([plain.images, fakes.images])
        yield Batch(images, images, torch.cat([plain.labels, 1 - plain.labels]))
