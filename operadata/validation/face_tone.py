"""Compares the skin of each forgery with that of its real clip, to find a generator's files that tint the face."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from operadata.common.tables import batches
from operadata.media.images import from_bytes

CHEEKS = np.s_[134:154, 84:172]
"""In a crop: between the eyes and the tip of the nose, which neither speech nor blinking moves."""
MAX_CROPS = 4
MIN_SHIFT = 1.5
"""In grey levels. Aligning and encoding a face again shifts its tone by less."""


def tone_shifts(frames: Path, fakes: pd.DataFrame) -> list[np.ndarray | None]:
    """Returns each fake's red, green and blue minus those of the same frames in its `source`, if they share any."""
    wanted = {*fakes["clip_id"], *fakes["source"]}
    tones: dict[str, dict[int, np.ndarray]] = defaultdict(dict)
    for batch in batches(frames, ["clip_id", "frame_index", "image"], wanted):
        for clip_id, index, image in zip(batch[0].to_pylist(), batch[1].to_pylist(), batch[2], strict=True):
            if clip_id in wanted and len(tones[clip_id]) < MAX_CROPS:
                tones[clip_id][index] = from_bytes(image.as_py())[CHEEKS].mean(axis=(0, 1))

    def shift(fake: dict[int, np.ndarray], real: dict[int, np.ndarray]) -> np.ndarray | None:
        if not (shared := fake.keys() & real.keys()):
            return None
        median = np.median([fake[index] - real[index] for index in shared], axis=0)
        return median * (np.abs(median) >= MIN_SHIFT)

    return [shift(tones[fake], tones[real]) for fake, real in zip(fakes["clip_id"], fakes["source"], strict=True)]
