"""The order in which training draws crops."""

import numpy as np
import pandas as pd

from operadata.clips import REAL


def balanced_order(rows: pd.DataFrame, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` positions that alternate between the classes, repeating a crop only when its class is used up."""
    labels = rows["label"].to_numpy()
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return np.column_stack([np.resize(rng.permutation(places), count) for places in classes]).ravel()[:count]


def paired_order(rows: pd.DataFrame, count: int, rng: np.random.Generator) -> np.ndarray:
    """As `balanced_order`, but each fake follows a crop of the real clip behind it, where the rows hold that clip."""
    order = balanced_order(rows, count, rng)
    crops_of = rows.groupby(["dataset", "clip_id"]).indices
    fakes = rows.iloc[order[1::2]]
    for pair, source in enumerate(zip(fakes["dataset"], fakes["source"], strict=True)):
        if source in crops_of and rows["label"].iat[crops_of[source][0]] == REAL:
            order[2 * pair] = rng.choice(crops_of[source])
    return order
