"""A video's sound as 16 kHz mono, placed on the picture's clock."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import av
import numpy as np

from operadata.media.video import Video, decoded, open_container, packets
from operadata.media.writer import SAMPLE_RATE

SILENCE = 5e-4
PADDING_S = 0.04
"""Read beyond each span, so that the resampler's edges fall outside it."""
DRIFT_S = 0.015
"""Timestamps are often rounded; a larger step than this is a real gap or overlap."""


@dataclass(frozen=True)
class Sound:
    codec: str
    sample_rate: int
    channels: int
    spans: list[np.ndarray]
    """One waveform per span asked for, NaN where the file has no sound."""


def read_sound(video: Video, spans: Sequence[tuple[float, float]]) -> Sound | None:
    """The sound of each (start, end), in seconds after the first frame. Only those spans are held in memory."""
    with open_container(video.opener) as container:
        stream = container.streams.audio[0] if container.streams.audio else None
        if stream is None or stream.codec_context is None or not stream.rate:
            return None
        rate, channels, codec = stream.rate, stream.channels, stream.codec_context.codec.canonical_name
        starts = np.array([round((start - PADDING_S) * rate) for start, _ in spans], int)
        ends = np.array([round((end + PADDING_S) * rate) for _, end in spans], int)
        buffers = [np.full(end - start, np.nan, np.float32) for start, end in zip(starts, ends, strict=True)]
        last, cursor = ends.max(initial=0), None
        for frame in decoded(stream, packets(container, stream)):
            stamped = None if frame.pts is None else round((frame.pts * stream.time_base - video.start_s) * rate)
            if cursor is None or (stamped is not None and abs(stamped - cursor) > DRIFT_S * rate):
                cursor = stamped or 0
            if cursor >= last:
                break
            stop = cursor + frame.samples
            for span in np.flatnonzero((starts < stop) & (ends > cursor)):
                low, high = max(cursor, starts[span]), min(stop, ends[span])
                buffers[span][low - starts[span] : high - starts[span]] = _mono(frame)[low - cursor : high - cursor]
            cursor = stop
    lengths = [round((end - start) * SAMPLE_RATE) for start, end in spans]
    return Sound(codec, rate, channels, [_resampled(b, rate, n) for b, n in zip(buffers, lengths, strict=True)])


def is_silent(waveform: np.ndarray) -> bool:
    return not (np.abs(waveform) > SILENCE).any()


def onset(waveform: np.ndarray) -> int:
    """How many samples pass before the first sound."""
    return len(waveform) if is_silent(waveform) else int(np.argmax(np.abs(waveform) > SILENCE))


def _mono(frame: av.AudioFrame) -> np.ndarray:
    samples = frame.to_ndarray()
    channels = samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T
    mono = channels.mean(axis=0)
    if samples.dtype.kind == "f":
        return mono
    limits = np.iinfo(samples.dtype)
    half = (int(limits.max) - int(limits.min) + 1) / 2
    return (mono - limits.min) / half - 1


def _resampled(buffer: np.ndarray, rate: int, length: int) -> np.ndarray:
    if rate != SAMPLE_RATE:
        import torch
        from torchaudio.functional import resample

        absent = np.isnan(buffer)
        buffer = resample(torch.from_numpy(np.nan_to_num(buffer)), rate, SAMPLE_RATE, lowpass_filter_width=16).numpy()
        if absent.any():
            buffer[absent[np.minimum(np.arange(len(buffer)) * rate // SAMPLE_RATE, len(absent) - 1)]] = np.nan
    skip = math.floor(PADDING_S * SAMPLE_RATE)
    return buffer[skip : skip + length]
