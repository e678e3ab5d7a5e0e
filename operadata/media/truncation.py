"""Detects video files that end before their header says they do, such as interrupted copies."""

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from operadata.media.container import Opener, default_stream, is_unwritten, open_container, packets, video_streams

# The headers of complete files are often a few frames out, so a shortfall counts only above both of these.
TOLERANCE_S, TOLERANCE_SHARE = 0.25, 0.01
AVI_UNKNOWN_LENGTH = 1 << 30


def declared_duration_s(opener: Opener, decoded_s: float) -> float:
    """Returns the duration in the header if the file is truncated, and `decoded_s` if it is complete.

    MPEG streams and other formats that store no duration always count as complete.
    """
    with open_container(opener) as container:
        video = default_stream(video_streams(container))
        declared_s, streams = _header_duration(container, video)
        tolerance_s = max(TOLERANCE_S, TOLERANCE_SHARE * declared_s)
        if declared_s - decoded_s <= tolerance_s:
            return decoded_s
        # The last frame may be shown for a long time, or the audio may continue after the video.
        ends = (_end_s(p) for p in packets(container, *streams) if not (p.stream is video and is_unwritten(p)))
        start_s = float((video.start_time or 0) * (video.time_base or 1)) if video.duration else 0
        return declared_s if start_s + declared_s - max(ends, default=0) > tolerance_s else decoded_s


def _header_duration(container: InputContainer, video: VideoStream) -> tuple[float, list[av.stream.Stream]]:
    """Returns the duration in the header, or 0 if it has none, and the streams that this duration covers."""
    tick_s = float(video.time_base or 1)
    match container.format.name.split(",")[0]:
        case "mov" | "mxf":
            return (video.duration or 0) * tick_s, [video]
        case "avi" if video.frames < AVI_UNKNOWN_LENGTH:  # FFmpeg scales `duration` down to the file's size.
            return video.frames * tick_s, [video]
        case "matroska" | "flv" if video.duration is None:  # It is set only where FFmpeg guessed from the bit rate.
            return (container.duration or 0) / av.time_base, list(container.streams)
    return 0, []


def _end_s(packet: av.Packet) -> float:
    return float(((packet.pts or packet.dts or 0) + (packet.duration or 0)) * (packet.time_base or 1))
