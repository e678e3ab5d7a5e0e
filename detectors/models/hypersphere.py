"""Helpers for SDDA and DeepSVDD, which pull the embeddings of real crops towards a fixed centre."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from detectors.base import Detector
from detectors.data.crops import Crops

WARM_UP_BATCHES = 30
MIN_MAGNITUDE = 0.1


def centre_of(embeddings: Tensor) -> Tensor:
    """Returns the mean embedding, moved away from zero so that zero weights are no solution (Ruff et al. 2018)."""
    centre = embeddings.mean(0)
    return torch.where(centre.abs() < MIN_MAGNITUDE, torch.where(centre < 0, -MIN_MAGNITUDE, MIN_MAGNITUDE), centre)


def warm_up_images(detector: Detector, train: Crops) -> Iterator[Tensor]:
    """Yields the batches that set batch normalisation's statistics. Crops are stored clip by clip, so it shuffles."""
    order = np.random.default_rng(0).permutation(len(train))[: WARM_UP_BATCHES * detector.recipe.batch]
    return (batch.images for batch in train.batches(detector.needs, detector.recipe.batch, order))
