"""Writes video. Real and fake clips use this same encoder, so that the encoding does not reveal the label."""

import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import av
import numpy as np

FPS = 25
SAMPLE_RATE = 16_000
SETTINGS_NOTE = re.compile(rb"\x00+\x01\x06\x05.{16,24}x264 - core[^\x00]*\x00\x80", re.DOTALL)
"""A start code, and an SEI message of user data that holds x264's text."""


def write_video(path: Path, images: Iterable[np.ndarray], sound: np.ndarray | None, crf: float = 23) -> int:
    """Writes RGB frames at 25 fps as H.264, and 16 kHz mono `sound` in [-1, 1] as AAC. The bytes are repeatable.

    Returns how many bytes the pictures take. No header records `crf`, which differs slightly between the classes.
    """
    images = iter(images)
    first = next(images)
    height, width = (side - side % 2 for side in first.shape[:2])
    with av.open(str(path), "w", format="mp4", options={"fflags": "+bitexact"}) as container:
        options = {
            "crf": str(crf),
            "preset": "veryfast",
            "threads": "1",
            "x264-params": "cpu-independent=1:stitchable=1",
        }
        video = container.add_stream("libx264", rate=FPS, options=options)
        encoder = video.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
        if sound is not None:
            audio = container.add_stream("aac", rate=SAMPLE_RATE, layout="mono", options={"flags": "+bitexact"})
            audio.codec_context.bit_rate = 48_000
            samples = av.AudioFrame.from_ndarray(sound.astype(np.float32)[None], format="fltp", layout="mono")
            samples.sample_rate, samples.pts = SAMPLE_RATE, 0
            container.mux(audio.encode(samples) + audio.encode(None))
        video_bytes = 0
        for frame in chain((_frame(image[:height, :width]) for image in chain([first], images)), [None]):
            for packet in video.encode(frame):
                container.mux(packet := _without_settings(packet))
                video_bytes += packet.size
    return video_bytes


def write_lossless(path: Path, images: Iterable[np.ndarray]) -> None:
    """Writes RGB frames at 25 fps as PNG pictures in an MP4 file, which OpenCV reads back exactly."""
    with av.open(str(path), "w", format="mp4") as container:
        video = container.add_stream("png", rate=FPS, options={"compression_level": "1"})
        for frame in map(_frame, images):
            if not (encoder := video.codec_context).is_open:
                encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, "rgb24"
            container.mux(video.encode(frame))
        container.mux(video.encode(None))


def _frame(image: np.ndarray) -> av.VideoFrame:
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")


def _without_settings(packet: av.Packet) -> av.Packet:
    """Returns the packet without the note in which x264 lists its settings. Only the first packet has one."""
    note = SETTINGS_NOTE.match(data := bytes(packet))
    if not note:
        return packet
    bare = av.Packet(data[note.end() :])
    for name in ("stream", "time_base", "pts", "dts", "duration", "is_keyframe"):
        setattr(bare, name, getattr(packet, name))
    return bare
