"""Helpers for SDDA and DeepSVDD, which pull the embeddings of real crops towards a fixed centre."""

from itertools import islice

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


def update_batch_norm(detector: Detector, train: Crops) -> None:
    """Sets the batch normalisation's statistics. Crops are stored clip by clip, so they are shuffled first."""
    order = np.random.default_rng(0).permutation(len(train))
    batches = islice(train.batches(detector.needs, detector.recipe.batch, order), WARM_UP_BATCHES)
    torch.optim.swa_utils.update_bn((batch.images for batch in batches), detector)
