"""Writes video. Real and fake clips use this same encoder, so that the encoding does not reveal the label."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import av
import numpy as np

FPS = 25
SAMPLE_RATE = 16_000


def write_video(path: Path, images: Iterable[np.ndarray], sound: np.ndarray | None, crf: int = 23) -> None:
    """Writes RGB frames at 25 fps as H.264, and 16 kHz mono `sound` in [-1, 1] as AAC. The bytes are repeatable."""
    images = iter(images)
    first = next(images)
    height, width = (side - side % 2 for side in first.shape[:2])
    with av.open(str(path), "w", format="mp4", options={"fflags": "+bitexact"}) as container:
        options = {"crf": str(crf), "preset": "veryfast", "threads": "1", "x264-params": "cpu-independent=1"}
        video = container.add_stream("libx264", rate=FPS, options=options)
        encoder = video.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
        if sound is not None:
            audio = container.add_stream("aac", rate=SAMPLE_RATE, layout="mono", options={"flags": "+bitexact"})
            audio.codec_context.bit_rate = 48_000
            samples = av.AudioFrame.from_ndarray(sound.astype(np.float32)[None], format="fltp", layout="mono")
            samples.sample_rate, samples.pts = SAMPLE_RATE, 0
            container.mux(audio.encode(samples) + audio.encode(None))
        for image in chain([first], images):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image[:height, :width]), format="rgb24")
            container.mux(video.encode(frame))
        container.mux(video.encode(None))
