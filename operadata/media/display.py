"""Converts decoded frames to the images that a player would show."""

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from operadata.common.errors import ClipError
from operadata.media.hdr import HDR_TRANSFERS, tone_map
from operadata.media.images import check_size


class Display:
    """Converts each frame to the size and orientation of the `first`. `aspect` is a pixel's width over its height."""

    def __init__(self, first: av.VideoFrame, aspect: float) -> None:
        self._reformatter = VideoReformatter()
        self._stored = first.width, first.height
        self._shown = max(1, round(first.width * aspect)), first.height
        check_size(*self._shown)
        # Read the matrix directly, because `frame.rotation` reports a mirrored picture as upside down.
        matrix = first.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        self._transposed = abs(b) > abs(a)
        self._flips = [axis for axis, step in enumerate((b, c) if self._transposed else (d, a)) if step < 0]

    def picture(self, frame: av.VideoFrame) -> np.ndarray:
        """Returns the frame as upright 8-bit RGB with square pixels."""
        hdr = frame.color_trc in HDR_TRANSFERS
        try:
            rgb = self._reformatter.reformat(frame, *self._stored, "rgb48le" if hdr else "rgb24", threads=1)
        except av.FFmpegError as error:
            raise ClipError("unreadable", f"its colours ({frame.format.name}) cannot be converted") from error
        image: np.ndarray = rgb.to_ndarray()
        if hdr:
            image = tone_map(image, frame.color_trc, frame.color_primaries)
        if frame.interlaced_frame and len(image) > 2:  # Deinterlace by interpolating the top field.
            image = image.copy()
            image[1:-1:2] = cv2.addWeighted(image[:-2:2], 0.5, image[2::2], 0.5, 0)
        if self._shown != self._stored:
            image = cv2.resize(image, self._shown, interpolation=cv2.INTER_CUBIC)
        if self._transposed:
            image = cv2.transpose(image)
        for axis in self._flips:
            image = cv2.flip(image, axis)
        return np.ascontiguousarray(image)
