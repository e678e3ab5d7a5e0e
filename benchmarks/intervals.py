"""Bootstrap intervals over people, for tables with `identity`, `label` and `score`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

RESAMPLES = 1000


def resampled(tables: Sequence[pd.DataFrame], share_of: str | None = None) -> np.ndarray:
    """Returns the tables' mean AUC, or mean of a column, followed by the same for each resample of the people.

    Tables of the same people get the same resamples, so the difference of two results is paired.
    """
    names = sorted({name for table in tables for name in table["identity"]})
    draws = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), RESAMPLES)
    counts, figures = np.vstack([np.ones(len(names)), draws]), []
    for table in tables:
        weights, scores = counts[:, np.searchsorted(names, table["identity"])], table["score"].to_numpy()
        if share_of:
            figures.append(weights @ table[share_of].to_numpy(float) / weights.sum(1))
        else:
            fake = table["label"].to_numpy(bool)
            wins = (np.sign(scores[fake, None] - scores[~fake]) + 1) / 2
            pairs = weights[:, fake].sum(1) * weights[:, ~fake].sum(1)
            figures.append((weights[:, fake] @ wins * weights[:, ~fake]).sum(1) / pairs)
    return np.mean(figures, axis=0)


def with_interval(figures: np.ndarray) -> str:
    """Formats the result of `resampled` with its 95% interval."""
    low, high = np.nanquantile(figures[1:], [0.025, 0.975])
    return f"{figures[0]:.3f} ({low:.3f} to {high:.3f})"
