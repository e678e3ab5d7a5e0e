"""Writing a rendered performance as a real clip with its keypoints."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from operadata.clips import REAL, Clip
from operadata.faces.keypoint_files import write_keypoints
from operadata.media.writer import write_video
from sample_footage.filming import performance
from sample_footage.looks import Style


def render_performer(folder: Path, name: str, style: Style, seed: int, number: int, seconds: float) -> Clip:
    """Writes `<name>.mp4` and `<name>.keypoints.csv`. The same arguments give the same bytes."""
    rendered = performance(style, seed, number, seconds)
    keypoints: dict[int, np.ndarray] = {}

    def images() -> Iterator[np.ndarray]:
        for index, (image, points) in enumerate(rendered.frames()):
            keypoints[index] = points
            yield image

    video, table = f"{name}.mp4", f"{name}.keypoints.csv"
    (folder / video).parent.mkdir(parents=True, exist_ok=True)
    write_video(folder / video, images(), rendered.sound, crf=18)
    write_keypoints(folder / table, keypoints)
    return Clip(clip_id=video, path=video, label=REAL, identity=name, keypoints=table)
