"""Random access to a video, giving exactly the frames that a sequential decode gives."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import BinaryIO

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from operadata.errors import ClipError
from operadata.media.images import check_size

Opener = Callable[[], BinaryIO]

# In these, a packet is one frame and carries its true time, so we can seek and skip. All else is decoded in order.
INDEXED_FORMATS = {"mov", "matroska"}
INDEXED_CODECS = {"h264", "hevc", "vp9", "av1", "prores", "mjpeg", "ffv1"}
# Footage only: a playlist or script under a video's name could make FFmpeg open other files or addresses.
FORMATS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,h264,hevc,m4v,mxf,flv,asf,ogg,rm,gif,dv,ivf,yuv4mpegpipe"
MAX_FRAMES = 2_000_000
TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


@contextmanager
def open_container(opener: Opener) -> Iterator[InputContainer]:
    with opener() as stream:
        try:
            container = av.open(stream, "r", container_options={"format_whitelist": FORMATS}, metadata_errors="ignore")
        except (av.FFmpegError, OSError) as error:
            raise ClipError("unreadable", "not a video, or cut off before its index") from error
        with container:
            yield container


def packets(container: InputContainer, stream: av.stream.Stream) -> Iterator[av.Packet]:
    """The stream's packets, up to where the file ends or breaks."""
    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except av.FFmpegError:
        return


def decoded(stream: av.stream.Stream, source: Iterator[av.Packet]) -> Iterator:
    """The frames of those packets that can be decoded."""
    for packet in chain(source, [None]):
        try:
            yield from stream.decode(packet)  # type: ignore[attr-defined]
        except av.FFmpegError:
            continue


class Video:
    """`times` holds each frame's time in seconds after the first, which lies at `start_s` on the file's clock."""

    def __init__(self, opener: Opener) -> None:
        self.opener = opener
        self._reformatter = VideoReformatter()
        with open_container(opener) as container:
            stream = _picture_stream(container)
            first = next(decoded(stream, packets(container, stream)), None)
            if first is None:
                raise ClipError("unreadable", "no frame can be decoded")
            self.codec = stream.codec_context.codec.canonical_name
            self._aspect = float(stream.sample_aspect_ratio or 1)
            self._turn = TURNS.get(first.rotation % 360)
            self._shape = (first.width, first.height)
            self.height, self.width = self._upright(first).shape[:2]
            indexed = container.format.name.split(",")[0] in INDEXED_FORMATS and self.codec in INDEXED_CODECS
            tick, period = float(stream.time_base or 1), 1 / float(stream.guessed_rate or 25)
        self._stamps: list[int] = []
        self._keyframes = np.zeros(1, int)
        if indexed and not first.interlaced_frame and first.pts is not None:
            self._index(first.pts)
        times = np.array(self._stamps) * tick if self._stamps else self._decode_times(tick, period)
        self.start_s = float(times[0])
        self.times = times - times[0]

    def frames(self, indices: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
        """The upright RGB frames at the ascending `indices`. One that cannot be decoded is left out."""
        if not len(indices):
            return
        with open_container(self.opener) as container:
            read = self._by_seeking if self._stamps else self._in_order
            for index, frame in read(container, _picture_stream(container), indices):
                yield index, self._upright(frame)

    def _index(self, first_stamp: int) -> None:
        stamps, keys = [], []
        with open_container(self.opener) as container:
            for packet in packets(container, _picture_stream(container)):
                if packet.pts is None:
                    return
                if packet.pts >= first_stamp and not packet.is_discard:
                    stamps.append(packet.pts)
                    keys.append(packet.is_keyframe)
        _check_length(len(stamps))
        if len(set(stamps)) == len(stamps):
            self._stamps = sorted(stamps)
            self._keyframes = np.union1d([0], np.flatnonzero(np.array(keys)[np.argsort(stamps)])).astype(int)

    def _decode_times(self, tick: float, period: float) -> np.ndarray:
        with open_container(self.opener) as container:
            stream = _picture_stream(container)
            stream.codec_context.options = {"skip_idct": "all", "skip_loop_filter": "all"}
            stamps = []
            for frame in decoded(stream, packets(container, stream)):
                stamps.append(np.nan if frame.pts is None else frame.pts * tick)
                _check_length(len(stamps))
        times = np.array(stamps)
        if np.isfinite(times).all() and (np.diff(times) > 0).all():
            return times
        # AVI stamps B-frames in coding order, and raw or spliced streams have no usable clock.
        return np.nan_to_num(times[0]) + np.arange(len(times)) * period

    def _in_order(
        self, container: InputContainer, stream: VideoStream, indices: Sequence[int]
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        wanted = set(indices)
        for index, frame in enumerate(decoded(stream, packets(container, stream))):
            if index in wanted:
                yield index, frame
            if index >= indices[-1]:
                return

    def _by_seeking(
        self, container: InputContainer, stream: VideoStream, indices: Sequence[int]
    ) -> Iterator[tuple[int, av.VideoFrame]]:
        wanted = {self._stamps[index] for index in indices}

        def skipping() -> Iterator[av.Packet]:
            for packet in packets(container, stream):
                if self.codec == "h264":  # Frames that nothing refers to are often a third of the work.
                    stream.codec_context.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
                yield packet

        frames = decoded(stream, skipping())
        frame, position = None, 0
        for index in indices:
            stamp = self._stamps[index]
            keyframe = self._keyframes[np.searchsorted(self._keyframes, index, side="right") - 1]
            if keyframe > position + 1:
                container.seek(self._stamps[keyframe], stream=stream)
                frames, frame = decoded(stream, skipping()), None
            if frame is None or frame.pts < stamp:
                frame = next((candidate for candidate in frames if (candidate.pts or 0) >= stamp), None)
            position = index
            if frame is not None and frame.pts == stamp:
                yield index, frame

    def _upright(self, frame: av.VideoFrame) -> np.ndarray:
        width, height = self._shape
        image = self._reformatter.reformat(frame, width, height, "rgb24", threads=1).to_ndarray()
        if frame.interlaced_frame:  # The two fields show two moments: keep the first.
            image = image.copy()
            image[1:-1:2] = cv2.addWeighted(image[:-2:2], 0.5, image[2::2], 0.5, 0)
        if self._aspect != 1:
            image = cv2.resize(image, (round(width * self._aspect), height), interpolation=cv2.INTER_CUBIC)
        return np.ascontiguousarray(image) if self._turn is None else cv2.rotate(image, self._turn)


def _picture_stream(container: InputContainer) -> VideoStream:
    streams = [s for s in container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
    if not streams or streams[0].codec_context is None:
        raise ClipError("unreadable", "it has no picture in a known codec")
    stream = streams[0]
    check_size(stream.codec_context.width, stream.codec_context.height)
    stream.codec_context.thread_count = 1
    return stream


def _check_length(frames: int) -> None:
    if frames > MAX_FRAMES:
        raise ClipError("too large", f"the limit is {MAX_FRAMES:,} frames")
