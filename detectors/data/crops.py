"""A table of crops that can be filtered and read in batches. The pixels stay on disk."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from detectors.data.batch import Batch
from detectors.data.loading import ABSENT, PIECES, Loader, Needs, groups_of
from detectors.data.perturbations import Change, unchanged
from detectors.data.records import Records
from operadata.clips import REAL


@dataclass(frozen=True)
class Crops:
    """`rows` has one row per crop, with `dataset`, `clip_id`, `frame_index` and whatever its clip's row had."""

    rows: pd.DataFrame
    store: Mapping[str, Records]

    def __len__(self) -> int:
        return len(self.rows)

    def has(self, piece: str) -> pd.Series:
        return self.rows[f"{piece}_at"] != ABSENT

    def where(self, keep: pd.Series) -> "Crops":
        return Crops(self.rows[keep].reset_index(drop=True), self.store)

    def of_clips(self, clips: pd.DataFrame) -> "Crops":
        """Returns the crops of these clips, each with its clip's columns."""
        return Crops(self.rows.merge(clips, on=["dataset", "clip_id"]), self.store)

    def thinned(self, most: int) -> "Crops":
        """Returns at most this many crops of each clip, evenly spaced."""
        clips = self.rows.groupby(["dataset", "clip_id"])["frame_index"]
        return self.where(_evenly(clips.cumcount(), clips.transform("size"), most))

    def at_most(self, count: int) -> "Crops":
        """Returns at most `count` crops, evenly spaced so that every clip keeps its share."""
        return self.where(pd.Series(_evenly(np.arange(len(self)), len(self), count), self.rows.index))

    def eval_subset(self, most: int | None, balanced: bool) -> "Crops":
        """Returns the crops to validate or test on: `most` per clip, and if `balanced`, equal classes per dataset."""
        crops = self.thinned(most) if most else self
        if not balanced:
            return crops
        classes = crops.rows.groupby(["dataset", "label"])["frame_index"]
        size = classes.transform("size")
        return crops.where(_evenly(classes.cumcount(), size, size.groupby(crops.rows["dataset"]).transform("min")))

    def per_class(self, most: int) -> "Crops":
        """Returns at most this many crops of each class, evenly spaced."""
        classes = self.rows.groupby("label")["frame_index"]
        return self.where(_evenly(classes.cumcount(), classes.transform("size"), most))

    def reals(self) -> "Crops":
        return self.where(self.rows["label"] == REAL)

    def one_per_window(self) -> "Crops":
        return self.where(~self.rows["motion_at"].duplicated())

    def digest(self, *columns: str) -> str:
        """Returns a hash of the crops' content, their order and the named columns."""
        hashes = pd.util.hash_pandas_object(self.rows[[*(f"{p}_hash" for p in PIECES), *columns]], index=False)
        return hashlib.sha256(hashes.to_numpy().tobytes()).hexdigest()

    def batches(
        self,
        needs: Needs,
        batch: int,
        order: np.ndarray | None = None,
        change: Change = unchanged,
        seed: int | None = None,
    ) -> Iterator[Batch]:
        """Yields batches in `order`. Without a `seed`, each crop's content seeds `change`, alike for every detector."""
        rows = self.rows if order is None else self.rows.iloc[order]
        return Loader(rows, self.store, needs, seed).batches(groups_of(len(rows), batch), [change])


def _evenly(place: Any, size: Any, most: Any) -> Any:
    """Returns a mask that selects `most` evenly spaced positions out of `size`."""
    return (place * most + size // 2) % size < most
