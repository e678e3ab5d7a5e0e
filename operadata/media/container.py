"""Opens a video file and reads its undamaged packets and frames."""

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

# Only video formats are allowed. A playlist renamed as a video could make FFmpeg open other files or URLs.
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
    """Yields the streams' packets until the file ends or can no longer be parsed."""
    previous = None
    with suppress(av.FFmpegError):
        for packet in container.demux(*streams):
            if packet.size:
                if previous is not None:
                    yield previous
                previous = packet
    # Drop a truncated last packet: decoders conceal the missing part, which would look like a forgery artefact.
    if previous is not None and not previous.is_corrupt:
        yield previous


def decoded(stream: Stream, source: Iterator[av.Packet]) -> Iterator:
    """Yields the decoded frames, skipping packets that fail to decode."""
    for packet in chain(source, [None]):
        with suppress(av.FFmpegError):
            yield from stream.decode(packet)
