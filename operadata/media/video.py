"""Random access to a video, giving exactly the frames that a sequential decode gives."""

import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, dropwhile, islice

import av
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from operadata.common.errors import ClipError
from operadata.media.container import (
    Opener,
    decoded,
    default_stream,
    is_unwritten,
    open_container,
    packets,
    video_streams,
)
from operadata.media.display import Display
from operadata.media.images import check_size
from operadata.media.timeline import duration_of
from operadata.media.truncation import declared_duration_s

# In these formats each packet is one frame with a true timestamp, so seeking is exact. Others are decoded in order,
# from the start or from a keyframe that is recognised by its bytes.
INDEXED_FORMATS = {"mov", "matroska"}
INDEXED_CODECS = {"h264", "hevc", "vp9", "av1", "prores", "mjpeg", "ffv1"}
MAX_FRAMES = 2_000_000
MAX_REORDER = 16
"""The most frames by which a codec's decoding order can differ from display order."""
FAR_FRAMES = 1500
"""Without an index, frames before this one are decoded from the start."""


class Video:
    """A video file. `times` holds each frame's seconds after the first frame, whose timestamp is `start_s`."""

    continuous = True

    def __init__(self, opener: Opener) -> None:
        self.opener = opener
        with open_container(opener) as container:
            stream = _video_stream(container)
            first = next(decoded(stream, packets(container, stream)), None)
            if first is None:
                raise ClipError("unreadable", "no frame can be decoded")
            self.codec = stream.codec_context.codec.canonical_name
            self._display = Display(first, float(stream.sample_aspect_ratio or 1))
            self.height, self.width = self._display.picture(first).shape[:2]
            kind, reordered = container.format.name.split(",")[0], stream.codec_context.has_b_frames
            tick, period = float(stream.time_base or 1), 1 / float(stream.guessed_rate or 25)
            stream_start_s = (stream.start_time or 0) * tick
        self._timestamps: list[int] = []
        self._keyframes = np.zeros(1, int)
        self._landmarks: dict[tuple[int, int], int] = {}
        """Without an index, the frame number of each keyframe, by its packet's timestamp and checksum."""
        self._converting = threading.Lock()
        indexed = kind in INDEXED_FORMATS and self.codec in INDEXED_CODECS
        if indexed and not first.interlaced_frame and first.pts is not None:
            self._build_index(first.pts, reordered)
        times = (
            np.array(self._timestamps) * tick
            if self._timestamps
            else _increasing_times(self._decode_timestamps() * tick, period)
        )
        # AVI stores no display times, and FFmpeg's guesses are late by the decoder's delay.
        self.start_s = stream_start_s if kind == "avi" else float(times[0])
        self.times = times - times[0]

    @property
    def seekable(self) -> bool:
        """Whether the file's timestamps rise from its start to its end, so that seeking by time is possible."""
        return bool(self._timestamps or self._landmarks)

    @cached_property
    def decoded_s(self) -> float:
        """The duration of the frames that the file holds."""
        return round(duration_of(self.times), 6)

    @cached_property
    def declared_s(self) -> float:
        """The duration that the header declares if the file is truncated, and otherwise `decoded_s`."""
        return round(declared_duration_s(self.opener, self.decoded_s), 6)

    def frames(self, indices: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
        """Yields the index and upright RGB image for each of the ascending `indices`, except damaged frames."""
        if not len(indices):
            return
        for index, frame in self._decoded(indices):
            if not frame.is_corrupt:
                with self._converting:  # Threads may share a video, and the converter holds state.
                    image = self._display.picture(frame)
                yield index, image

    def _decoded(self, indices: Sequence[int]) -> Iterator[tuple[int, av.VideoFrame]]:
        if self._landmarks and indices[0] >= FAR_FRAMES:
            with open_container(self.opener) as container:
                if numbered := self._from_landmark(container, _video_stream(container), indices[0]):
                    yield from _in_order(numbered, indices)
                    return
        with open_container(self.opener) as container:
            stream = _video_stream(container)
            if self._timestamps:
                yield from self._by_seeking(container, stream, indices)
            else:
                yield from _in_order(enumerate(decoded(stream, packets(container, stream))), indices)

    def _build_index(self, first_stamp: int, reordered: bool) -> None:
        """Reads the timestamps and keyframes from the packets. They stay unset if they cannot be used to seek."""
        stamps, keys, written = [], [], 0
        with open_container(self.opener) as container:
            for packet in packets(container, _video_stream(container)):
                if packet.pts is None:
                    return
                if packet.pts >= first_stamp and not packet.is_discard:
                    stamps.append(packet.pts)
                    keys.append(packet.is_keyframe)
                    written = written if is_unwritten(packet) else len(stamps)
                    _check_length(len(stamps))
        del stamps[written:], keys[written:]
        # B-frames copied out of an AVI have timestamps in decoding order, which cannot identify a frame.
        if stamps and len(set(stamps)) == len(stamps) and not (reordered and stamps == sorted(stamps)):
            self._timestamps = sorted(stamps)
            self._keyframes = np.union1d([0], np.flatnonzero(np.array(keys)[np.argsort(stamps)])).astype(int)

    def _decode_timestamps(self) -> np.ndarray:
        """Returns every frame's timestamp from a fast decode, with NaN where it has none, and notes the landmarks."""
        checksums: dict[int | None, int] = {}

        def noted(packet: av.Packet) -> av.Packet:
            if packet.is_keyframe:
                checksums[packet.pts] = zlib.crc32(packet)
            return packet

        with open_container(self.opener) as container:
            stream = _video_stream(container)
            stream.codec_context.options = {"skip_idct": "all", "skip_loop_filter": "all"}
            stamps: list[float] = []
            landmarks = []
            for frame in decoded(stream, map(noted, packets(container, stream))):
                if frame.key_frame and frame.pts is not None and frame.pts in checksums:
                    landmarks.append(((frame.pts, checksums[frame.pts]), len(stamps)))
                stamps.append(np.nan if frame.pts is None else frame.pts)
                _check_length(len(stamps))
        if (np.diff([stamp for (stamp, _), _ in landmarks]) > 0).all():
            self._landmarks = dict(landmarks)
        return np.array(stamps)

    def _from_landmark(
        self, container: InputContainer, stream: VideoStream, index: int
    ) -> Iterator[tuple[int, av.VideoFrame]] | None:
        """Returns numbered frames from a keyframe at or before `index`, or None if seeking reaches no such keyframe."""
        # Seeking lands only near its target in these formats, so it aims at the third keyframe back.
        earlier = [stamp for (stamp, _), number in self._landmarks.items() if number <= index][-3:]
        with suppress(av.FFmpegError, IndexError):
            container.seek(earlier[0], stream=stream)
            source = packets(container, stream)
            for packet in source:
                if packet.is_keyframe and (stamp := packet.pts) is not None:
                    if stamp > earlier[-1]:
                        break
                    if (number := self._landmarks.get((stamp, zlib.crc32(packet)))) is not None:
                        frames = decoded(stream, chain([packet], source))
                        first = next(dropwhile(lambda f: not f.key_frame, islice(frames, MAX_REORDER)), None)
                        return enumerate(chain([first], frames), number) if first and first.pts == stamp else None
        return None

    def _by_seeking(
        self, container: InputContainer, stream: VideoStream, indices: Sequence[int]
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        wanted = {self._timestamps[index] for index in indices}

        def needed_packets() -> Iterator[av.Packet]:
            for packet in packets(container, stream):
                if self.codec == "h264":  # Skipping non-reference frames often saves a third of the work.
                    stream.codec_context.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
                yield packet

        def seek(keyframe: int, stamp: int) -> Iterator[av.VideoFrame]:
            # With intra refresh, the picture is complete only some frames after a keyframe, so try earlier ones.
            for start in self._keyframes[keyframe::-1][:3]:
                with suppress(av.FFmpegError):
                    container.seek(self._timestamps[start], stream=stream)
                frames = decoded(stream, needed_packets())
                first = next(frames, None)
                if first is not None and (first.pts or 0) <= stamp:
                    break
            return chain([first] if first else [], frames)

        frames = decoded(stream, needed_packets())
        frame, position = None, 0
        for index in indices:
            stamp = self._timestamps[index]
            keyframe = int(np.searchsorted(self._keyframes, index, side="right")) - 1
            if self._keyframes[keyframe] > position + 1:
                frames, frame = seek(keyframe, stamp), None
            if frame is None or frame.pts < stamp:
                frame = next((later for later in frames if later.pts is not None and later.pts >= stamp), None)
            position = index
            if frame is not None and frame.pts == stamp:
                yield index, frame


def _in_order(
    numbered: Iterator[tuple[int, av.VideoFrame]], indices: Sequence[int]
) -> Iterator[tuple[int, av.VideoFrame]]:
    wanted = set(indices)
    for index, frame in numbered:
        if index in wanted:
            yield index, frame
        if index >= indices[-1]:
            return


def _increasing_times(times: np.ndarray, period: float) -> np.ndarray:
    """Repairs timestamps that are in decoding order (AVI), missing (raw streams) or restarted (joined files)."""
    if np.abs(np.argsort(times) - np.arange(len(times))).max() <= MAX_REORDER and (np.diff(np.sort(times)) > 0).all():
        return np.nan_to_num(np.sort(times))
    steps = np.diff(times)
    usable = steps > 0
    steps = np.where(usable & (usable.mean() > 0.9), steps, period)
    return np.nan_to_num(times[0]) + np.concatenate([[0], steps.cumsum()])


def _video_stream(container: InputContainer) -> VideoStream:
    streams = video_streams(container)
    if not streams or (stream := default_stream(streams)).codec_context is None:
        raise ClipError("unreadable", "it has no picture in a known codec")
    check_size(stream.codec_context.width, stream.codec_context.height)
    stream.codec_context.thread_count = 1
    return stream


def _check_length(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise ClipError("too large", f"the limit is {MAX_FRAMES:,} frames")
