"""The order in which training draws crops."""

import numpy as np
import pandas as pd

from operadata.clips import REAL


def balanced_order(rows: pd.DataFrame, count: int, rng: np.random.Generator, by_dataset: bool = False) -> np.ndarray:
    """Returns `count` row numbers that alternate between the classes, repeating a crop only when its class is used up.

    With `by_dataset`, each class alternates between the datasets in the same way.
    """

    def interleaved(queues: list[np.ndarray]) -> np.ndarray:
        return np.column_stack([np.resize(queue, count) for queue in queues]).ravel()[:count]

    def shuffled(places: np.ndarray) -> np.ndarray:
        names = rows["dataset"].to_numpy()[places] if by_dataset else np.zeros(len(places))
        return interleaved([rng.permutation(places[names == name]) for name in np.unique(names)])

    labels = rows["label"].to_numpy()
    return interleaved([shuffled(np.flatnonzero(labels == label)) for label in np.unique(labels)])


def paired(order: np.ndarray, rows: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """Edits a balanced order so that each fake follows a crop of its source clip, if that clip is in `rows`."""
    order = order.copy()
    crops_of = rows.groupby(["dataset", "clip_id"]).indices
    fakes = rows.iloc[order[1::2]]
    for pair, source in enumerate(zip(fakes["dataset"], fakes["source"], strict=True)):
        if source in crops_of and rows["label"].iat[crops_of[source][0]] == REAL:
            order[2 * pair] = rng.choice(crops_of[source])
    return order
