"""Opening a video file, and reading as much of it as is whole."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import BinaryIO

import av
from av.container import InputContainer
from av.stream import Disposition, Stream
from av.video.stream import VideoStream

from operadata.common.errors import ClipError

Opener = Callable[[], BinaryIO]

# Footage only: a playlist or script under a video's name could make FFmpeg open other files or addresses.
FORMATS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,h264,hevc,m4v,mxf,flv,asf,ogg,rm,gif,dv,ivf,yuv4mpegpipe"


@contextmanager
def open_container(opener: Opener) -> Iterator[InputContainer]:
    with opener() as stream:
        try:
            container = av.open(stream, "r", container_options={"format_whitelist": FORMATS})
        except av.FFmpegError as error:
            raise ClipError("unreadable", "not a video, or cut off before its index") from error
        with container:
            yield container


def video_streams(container: InputContainer) -> list[VideoStream]:
    """Returns the video streams, without cover art."""
    return [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]


def default_stream[S: Stream](streams: Sequence[S]) -> S:
    """Returns the stream that a player would choose: the first one marked as default, or else the first."""
    return max(streams, key=lambda stream: bool(stream.disposition & Disposition.default))


def is_unwritten(packet: av.Packet) -> bool:
    """Returns whether a compressed packet holds only zeros, as in space that a download reserved but never filled."""
    data = memoryview(packet)
    return not any(data[:16]) and not any(data)


def packets(container: InputContainer, *streams: Stream) -> Iterator[av.Packet]:
    """The stream's packets, up to where the file ends or breaks."""
    held = None
    with suppress(av.FFmpegError):
        for packet in container.demux(*streams):
            if packet.size:
                if held is not None:
                    yield held
                held = packet
    # Decoders paint over the missing part of a packet that was cut off, which would pass for a forgery's flaw.
    if held is not None and not held.is_corrupt:
        yield held


def decoded(stream: Stream, source: Iterator[av.Packet]) -> Iterator:
    """The frames of those packets that can be decoded."""
    for packet in chain(source, [None]):
        with suppress(av.FFmpegError):
            yield from stream.decode(packet)  # type: ignore[attr-defined]
