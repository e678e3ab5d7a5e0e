"""Helpers that generate footage with known content."""

from fractions import Fraction
from functools import cache
from itertools import chain

import av
import cv2
import numpy as np

from operadata.media.footage import open_footage
from sample_footage import performance

BITS = 8
FAST = {
    "libx264": {"preset": "veryfast", "crf": "16"},
    "libx265": {"preset": "ultrafast", "crf": "14", "x265-params": "log-level=none:pools=none"},
    "libsvtav1": {"preset": "12", "crf": "15", "svtav1-params": "lp=1"},
    "libvpx": {"cpu-used": "8"},
    "libvpx-vp9": {"cpu-used": "8"},
}


def encode(
    path,
    images,
    codec="libx264",
    pix_fmt="yuv420p",
    *,
    rate=25,
    times=None,
    options=None,
    muxer=None,
    sound=None,
    rotation=None,
    mirror=False,
    **context,
):
    """Writes a video. `times` are in ms, `sound` holds `_add_sound`'s arguments and `context` encoder attributes."""
    images = iter(images)
    first = next(images)
    with av.open(str(path), "w", options=muxer or {}) as container:
        stream = container.add_stream(codec, rate=rate, options=FAST.get(codec, {}) | (options or {}))
        context |= {"height": first.shape[0], "width": first.shape[1], "pix_fmt": pix_fmt}
        tick = 1 / Fraction(rate) if times is None else Fraction(1, 1000)
        quality = {} if codec in ("libx264", "libx265", "libsvtav1") else {"bit_rate": 4_000_000}
        for name, value in {"time_base": tick, "thread_count": 1, **quality, **context}.items():
            setattr(stream.codec_context, name, value)
        if rotation is not None:
            stream.set_display_rotation(rotation, hflip=mirror)
        packets = _add_sound(container, **sound) if sound else []
        colours = {
            "dst_colorspace": {1: "ITU709", 9: "BT2020"}.get(context.get("colorspace")),
            "dst_color_range": context.get("color_range"),
        }
        for index, image in enumerate(chain([first], images)):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24").reformat(
                format=pix_fmt, threads=1, **colours
            )
            frame.pts, frame.time_base = index if times is None else int(times[index]), tick
            packets += stream.encode(frame)
        packets += stream.encode(None)
        container.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * packet.time_base))
    return path


def _add_sound(container, samples, rate=16_000, codec="aac", start_s=0.0, gap=(0, 0)):
    """Encodes `samples`, (n,) or (channels, n), and returns the packets except those within `gap`, in seconds."""
    samples = np.atleast_2d(samples).astype(np.float32)
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(samples)]
    stream = container.add_stream(codec, rate=rate, layout=layout)
    packets = []
    for start in range(0, samples.shape[1], rate // 50):
        frame = av.AudioFrame.from_ndarray(samples[:, start : start + rate // 50].copy(), "fltp", layout)
        frame.sample_rate, frame.pts, frame.time_base = rate, round(start_s * rate) + start, Fraction(1, rate)
        packets += stream.encode(frame)
    packets += stream.encode(None)
    return [packet for packet in packets if not gap[0] <= packet.pts * packet.time_base < gap[1]]


def remux(source, path, repeats=1, shift_s=0, skip=0):
    """Copies all but the first `skip` packets. In MP4 a negative shift writes an edit list, like a lossless trim."""
    with av.open(str(source)) as original, av.open(str(path), "w") as copy:
        streams = [copy.add_stream_from_template(stream) for stream in original.streams]
        video = original.streams.video[0]
        period = video.frames / video.average_rate
        packets = [packet for packet in original.demux() if packet.size][skip:]
        for repeat in range(repeats):
            for packet in packets:
                if repeats > 1 and packet.stream.type == "audio" and not 0 <= packet.pts * packet.time_base < period:
                    continue
                shift = round((repeat * period + shift_s) / packet.time_base)
                shifted = av.Packet(bytes(packet))
                shifted.pts, shifted.dts, shifted.duration = packet.pts + shift, packet.dts + shift, packet.duration
                shifted.stream, shifted.time_base = streams[packet.stream_index], packet.time_base
                shifted.is_keyframe = packet.is_keyframe
                copy.mux(shifted)
    return path


def numbered(count):
    """Yields frames that show their number as binary bars, over a moving texture that forces inter-frame coding."""
    texture = cv2.resize(np.random.default_rng(0).integers(256, size=(12, 16, 3), dtype=np.uint8), (128, 96))
    for number in range(count):
        image = np.roll(texture, number, axis=1)
        image[:16] = np.repeat((number >> np.arange(BITS)) & 1, 16)[:, None] * 255
        yield image


def number_of(image):
    return int((image[8, 8::16, 1] > 127) @ (1 << np.arange(BITS)))


def tone(hertz, seconds, rate=16_000):
    return 0.4 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


@cache
def singer(number=0, seconds=2.0, style="opera"):
    """Returns a rendered performer's frames and keypoints."""
    images, keypoints = zip(*performance(style, 0, number, seconds).frames(), strict=True)
    return images, np.array(keypoints)


def opened(path):
    return open_footage(path)[0]


def all_frames(path):
    footage = opened(path)
    return [image for _, image in footage.frames(range(len(footage.times)))]


def difference(first, second):
    return np.abs(np.asarray(first, float) - second).mean()
