"""A PyTorch dataset of face crops, read from the same store as our own training reads."""

from typing import Any

import cv2
import numpy as np
import pandas as pd
import torch
from torch.utils.data import Dataset

from assets.study.caches import using_caches
from detectors.data.crop_store import open_crops
from detectors.data.loading import ABSENT, PIECES
from operabench.loaders.selection import Selection
from operadata.extraction.motion import MOUTH
from operadata.faces.geometry import CROP_SIZE

COLUMNS = ["clip_id", "frame_index", "label", "method", "identity", "group", "source"]


class CropDataset(Dataset[dict[str, Any]]):
    """Each item has `image`, a (3, size, size) uint8 RGB tensor, `label`, `clip_id` and `frame_index`.

    With `windows`, it also has the two seconds around the crop: `faces`, `mouths`, `features` and `mask` for the
    motion, and `mel` and `mel_mask` for the sound. The masks are false wherever there is no face or no sound.
    """

    def __init__(self, selection: Selection, size: int | None, windows: bool) -> None:
        workspace, protocol, clips = selection.workspace, selection.protocol, selection.clips
        folders, cache = {selection.dataset: workspace.data(selection.dataset)}, workspace.cache("crops")
        with using_caches(workspace), open_crops(folders, clips, protocol.frames.name, cache, windows) as stored:
            crops = stored.of_clips(clips)
        if selection.split != "train":
            crops = crops.eval_subset(protocol.scored_crops, protocol.balanced)
        self._rows, self._store, self._size, self._windows = crops.rows[COLUMNS], crops.store, size, windows
        self._records = {piece: crops.rows[f"{piece}_at"].to_numpy() for piece in PIECES}
        self._labels, self._frames = (crops.rows[name].to_numpy(np.int64) for name in ("label", "frame_index"))
        self._clip_numbers, names = pd.factorize(crops.rows["clip_id"])
        self._clip_ids = list(names)

    def __len__(self) -> int:
        return len(self._labels)

    def __getitem__(self, index: int) -> dict[str, Any]:
        image = self._image(index)
        planes = np.empty((3, *image.shape[:2]), np.uint8)
        cv2.split(image, list(planes))  # This is faster than leaving the transpose to the DataLoader.
        item = {
            "image": torch.from_numpy(planes),
            "label": int(self._labels[index]),
            "clip_id": self._clip_ids[self._clip_numbers[index]],
            "frame_index": int(self._frames[index]),
        }
        return item | self._window(index) if self._windows else item

    def to_pandas(self, images: bool = False) -> pd.DataFrame:
        """Returns one row per item, in order. `images` adds each crop as a (size, size, 3) array, all in memory."""
        return self._rows.assign(image=list(map(self._image, range(len(self))))) if images else self._rows.copy()

    def _image(self, index: int) -> np.ndarray:
        image = self._store["image"].read(self._records["image"][index])
        if self._size in (None, CROP_SIZE):
            return image
        return cv2.resize(image, (self._size, self._size), interpolation=cv2.INTER_AREA)

    def _window(self, index: int) -> dict[str, torch.Tensor]:
        motion, audio = (self._record(piece, index) for piece in ("motion", "audio"))
        arrays = {name: motion[name] for name in ("faces", "features", "mask")}
        arrays |= {"mouths": motion["faces"][MOUTH], "mel": audio["mel"], "mel_mask": audio["mask"]}
        return {name: torch.from_numpy(values.copy()) for name, values in arrays.items()}

    def _record(self, piece: str, index: int) -> np.ndarray:
        number, records = self._records[piece][index], self._store[piece]
        return np.zeros((), records.dtype) if number == ABSENT else records.read(number)
