"""A PyTorch dataset of runs of whole frames, read at random from the built H.264 clips.

decord returns wrong frames of some formats without an error, so it never opens a user's original files.
"""

from typing import Any

import cv2
import decord
import numpy as np
import pandas as pd
import torch
from torch.utils.data import Dataset

from operabench.loaders.selection import Selection
from operadata.common.errors import InputError
from operadata.common.progress import say
from operadata.layouts.listing import examples

COLUMNS = ["clip_id", "frame_index", "label", "method", "identity", "group", "source", "built"]


class VideoDataset(Dataset[dict[str, Any]]):
    """Each item has `video`, a (frames, 3, height, width) uint8 RGB tensor, `label`, `clip_id` and `frame_index`.

    A clip is cut into as many runs as fit without overlap. `frame_index` is the run's first frame.
    """

    def __init__(self, selection: Selection, frames: int, step: int, size: int | None) -> None:
        clips, span = selection.clips, (frames - 1) * step + 1
        if clips["built"].isna().any():
            raise InputError(
                f"Runs of frames come from built clips. Set `datasets.{selection.dataset}.transcode: true`, and run."
            )
        usable = clips["built"].str.endswith(".mp4") & (clips["n_frames"] >= span)
        if not usable.any():
            raise InputError(f"No {selection.split} clip of {selection.dataset} is a video of {span} frames or more.")
        self.left_out: list[str] = clips.loc[~usable, "clip_id"].tolist()
        """The stills, and the clips that are shorter than one run."""
        if self.left_out:
            say(f"Left out {len(self.left_out)} stills or clips shorter than {span} frames: {examples(self.left_out)}")
        runs = clips[usable].loc[lambda kept: kept.index.repeat(kept["n_frames"] // span)]
        self._rows = runs.assign(frame_index=runs.groupby(level=0).cumcount() * span)[COLUMNS].reset_index(drop=True)
        self._folder, self._size = selection.workspace.data(selection.dataset), size
        self._offsets = range(0, span, step)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> dict[str, Any]:
        row = self._rows.iloc[index]
        path, first = self._folder / row["built"], int(row["frame_index"])
        if not path.is_file():
            raise InputError(f"{path} is missing. `operabench run` or `dvc pull` brings it back.")
        # A reader is never kept, because a forked worker that inherits one hangs when it closes it.
        reader = decord.VideoReader(str(path), num_threads=1)
        frames = reader.get_batch([first + offset for offset in self._offsets]).asnumpy()
        if side := self._size:
            frames = np.stack([cv2.resize(frame, (side, side), interpolation=cv2.INTER_AREA) for frame in frames])
        video = torch.from_numpy(frames).permute(0, 3, 1, 2)
        return {"video": video, "label": int(row["label"]), "clip_id": row["clip_id"], "frame_index": first}

    def to_pandas(self) -> pd.DataFrame:
        """Returns one row per item, in order. `built` is its file, relative to the dataset's folder."""
        return self._rows.copy()
