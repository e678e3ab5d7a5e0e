"""Reads a video's audio as 16 kHz mono, aligned with its frames."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain

import av
import numpy as np
from av.stream import Stream

from operadata.media.container import decoded, default_stream, open_container, packets
from operadata.media.resampling import resample
from operadata.media.video import Video
from operadata.media.writer import SAMPLE_RATE

SILENCE = 5e-4
PADDING_S = 0.04
"""Extra audio read on both sides of a span, so that the resampler's edge effects fall outside it."""
DRIFT_S = 0.015
"""Timestamps are often rounded; a larger step than this is a real gap or overlap."""
RESET_S = 0.5
"""Timestamps that jump back by more than this were restarted, as in concatenated files."""
LEAD_S = 1.0
"""Decoding starts this long before a span, since a packet's sound depends on those before it."""
FAR_S = 60.0
"""Later sound is reached by seeking, to a tenth of this before it."""
OPPOSED_POWER = 3
"""Stereo channels whose difference has this many times the power of their sum are wired with opposite polarity."""


@dataclass(frozen=True)
class Sound:
    codec: str
    sample_rate: int
    channels: int
    spans: list[np.ndarray]
    """One waveform per span asked for, NaN where the file has no sound."""


def read_sound(video: Video, spans: Sequence[tuple[float, float]]) -> Sound | None:
    """Returns the audio of each (start, end) span, in seconds after the first frame, or None if there is no track."""
    with open_container(video.opener) as container:
        stream = default_stream(container.streams.audio) if container.streams.audio else None
        if stream is None or stream.codec_context is None:
            return None
        # The header lacks the rate of a track that starts late.
        first = next(decoded(stream, packets(container, stream)), None)
        if first is None:
            return None
        rate, channels, codec = first.sample_rate, first.layout.nb_channels, stream.codec_context.codec.canonical_name
    padded = np.reshape(spans, (-1, 2)) + np.array([-PADDING_S, PADDING_S])
    starts, ends = (padded * rate).round().astype(int).T
    buffers = [np.full((2, end - start), np.nan, np.float32) for start, end in zip(starts, ends, strict=True)]
    with _packets_from(video, padded[:, 0].min(initial=np.inf) - LEAD_S) as (track, source):
        cursor = None
        for frame in decoded(track, _packets_for_spans(source, padded + video.start_s)):
            timestamp = None if frame.pts is None else round((frame.pts * track.time_base - video.start_s) * rate)
            if cursor is None or (timestamp is not None and abs(timestamp - cursor) > DRIFT_S * rate):
                cursor = timestamp or 0
            stop = cursor + round(frame.samples * rate / frame.sample_rate)
            for span in np.flatnonzero((starts < stop) & (ends > cursor)):
                low, high = max(cursor, starts[span]), min(stop, ends[span])
                mixes = _mid_and_side(frame, stop - cursor)
                buffers[span][:, low - starts[span] : high - starts[span]] = mixes[:, low - cursor : high - cursor]
            cursor = stop
    lengths = [round((end - start) * SAMPLE_RATE) for start, end in spans]
    mid_power, side_power = sum((np.nansum(np.square(buffer), axis=1) for buffer in buffers), np.zeros(2))
    mix = int(side_power > OPPOSED_POWER * mid_power)
    waveforms = [_resampled(buffer[mix], rate, length) for buffer, length in zip(buffers, lengths, strict=True)]
    return Sound(codec, rate, channels, waveforms)


def is_silent(waveform: np.ndarray) -> bool:
    return not (np.abs(waveform) > SILENCE).any()


def onset(waveform: np.ndarray) -> int:
    """Returns the number of silent samples at the start."""
    return len(waveform) if is_silent(waveform) else int(np.argmax(np.abs(waveform) > SILENCE))


@contextmanager
def _packets_from(video: Video, start_s: float) -> Iterator[tuple[Stream, Iterator[av.Packet]]]:
    """Yields the sound track and its packets, from some point before `start_s`."""
    if video.seekable and FAR_S < start_s < np.inf:
        with open_container(video.opener) as container:
            stream = default_stream(container.streams.audio)
            with suppress(av.FFmpegError):
                container.seek(round((video.start_s + start_s - FAR_S / 10) * av.time_base))
            first = next(source := packets(container, stream), None)
            if first is not None and first.pts is not None and first.pts * first.time_base < video.start_s + start_s:
                yield stream, chain([first], source)
                return
    with open_container(video.opener) as container:
        stream = default_stream(container.streams.audio)
        yield stream, packets(container, stream)


def _packets_for_spans(source: Iterator[av.Packet], spans: np.ndarray) -> Iterator[av.Packet]:
    """Yields the packets needed to decode the spans, shifting restarted timestamps so that they keep rising."""
    remaining = sorted(spans.tolist(), reverse=True)
    offset, next_pts = 0, None
    for packet in source:
        if packet.pts is None:
            yield packet
            continue
        tick = float(packet.time_base or 1)
        if next_pts is not None and (next_pts - packet.pts - offset) * tick > RESET_S:
            offset = next_pts - packet.pts
        packet.pts += offset
        next_pts = packet.pts + (packet.duration or 0)
        while remaining and packet.pts * tick > remaining[-1][1]:
            remaining.pop()
        if not remaining:
            return
        if next_pts * tick >= remaining[-1][0] - LEAD_S:
            yield packet


def _mid_and_side(frame: av.AudioFrame, length: int) -> np.ndarray:
    """Returns (2, `length`) samples in [-1, 1]: the mean of the channels and, for stereo, half their difference."""
    samples: np.ndarray = frame.to_ndarray()
    channels = samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T
    if samples.dtype.kind != "f":
        limits = np.iinfo(samples.dtype)
        half_range = (int(limits.max) - int(limits.min) + 1) / 2
        channels = (channels.astype(float) - limits.min) / half_range - 1
    mid = channels.mean(axis=0)
    mixes = [mid, (channels[0] - channels[1]) / 2 if len(channels) == 2 else np.zeros_like(mid)]
    if length != len(mid):  # Broadcasts can change their sample rate between programmes.
        mixes = [np.interp(np.arange(length) * len(mid) / length, np.arange(len(mid)), mix) for mix in mixes]
    return np.stack(mixes)


def _resampled(buffer: np.ndarray, rate: int, length: int) -> np.ndarray:
    """Resamples a padded buffer to 16 kHz and removes the padding. Missing samples stay NaN."""
    if rate != SAMPLE_RATE:
        absent = np.isnan(buffer)
        # The kernel's size is the product of the reduced rates: gigabytes for a rate such as 11,127 Hz.
        ratio = Fraction(rate, SAMPLE_RATE).limit_denominator(1000)
        buffer = resample(np.nan_to_num(buffer), ratio.numerator, ratio.denominator)
        if absent.any():
            buffer[absent[np.minimum(np.arange(len(buffer)) * rate // SAMPLE_RATE, len(absent) - 1)]] = np.nan
    skip = round(PADDING_S * SAMPLE_RATE)
    return buffer[skip : skip + length]
