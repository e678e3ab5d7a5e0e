"""Reads the per-clip vectors that the identity audit compares."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from operadata.common.tables import batches

COLUMNS = ("embedding", "look", "movement")


@dataclass(frozen=True)
class Cues:
    """Unit vectors for `rows` of the study's clips. A missing vector is zero; if all are, the array has no columns."""

    rows: np.ndarray
    embedding: np.ndarray
    look: np.ndarray
    movement: np.ndarray

    def select(self, mask: np.ndarray) -> "Cues":
        """Return the cues of the rows that `mask` marks."""
        return self if mask.all() else Cues(self.rows[mask], self.embedding[mask], self.look[mask], self.movement[mask])


def read_cues(folder: Path, clips: pd.DataFrame) -> Cues:
    """Read the cues of `clips` from a dataset's `cues` folder."""
    index = pd.Index(clips.clip_id)
    vectors = {name: np.zeros((len(index), 0), np.float32) for name in COLUMNS}
    for batch in batches(folder, ["clip_id", *COLUMNS]):
        places = index.get_indexer(batch["clip_id"].to_pandas())
        for name in COLUMNS:
            column = batch[name].combine_chunks()
            kept = (places >= 0) & column.is_valid().to_numpy(zero_copy_only=False)
            if kept.any():
                values = column.filter(kept).flatten().to_numpy(zero_copy_only=False).reshape(kept.sum(), -1)
                if not vectors[name].size:
                    vectors[name] = np.zeros((len(index), values.shape[1]), np.float32)
                vectors[name][places[kept]] = np.nan_to_num(values)
    return Cues(clips.index.to_numpy(), **vectors)
