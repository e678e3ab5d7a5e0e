"""Reads still images and folders of numbered frames."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps
from pillow_heif import register_heif_opener

from operadata.common.errors import ClipError
from operadata.media.container import Opener, decoded, default_stream, open_container, packets, video_streams
from operadata.media.hdr import HDR_TRANSFERS, tone_map
from operadata.media.images import MAX_PIXELS, check_size
from operadata.media.writer import FPS

register_heif_opener(decode_threads=1)


class Stills:
    """One still, or a sequence of numbered frames that is treated as 25 fps."""

    continuous = False

    def __init__(self, openers: Sequence[Opener], codec: str) -> None:
        self._openers = openers
        self.codec = codec
        self.times = np.arange(len(openers)) / FPS
        _, first = next(self.frames(range(len(openers))), (0, None))
        if first is None:
            raise ClipError("unreadable", "it holds no whole image")
        self.height, self.width = first.shape[:2]

    def frames(self, indices: Sequence[int]) -> Iterator[tuple[int, np.ndarray]]:
        """Yields the index and RGB image of each requested frame, and skips the damaged frames of a sequence."""
        for index in indices:
            try:
                with self._openers[index]() as stream:
                    image = read_still(stream)
            except ClipError:
                if len(self._openers) == 1:
                    raise
                continue
            yield index, _to_sdr(image, self._openers[index]) if self.codec in ("avif", "heif") else image


def read_still(stream: BinaryIO) -> np.ndarray:
    """Returns the image as upright RGB."""
    try:
        with Image.open(stream) as image:
            check_size(*image.size)
            upright = ImageOps.exif_transpose(image)
            if upright.mode.startswith("I;16"):  # Pillow's own conversion clips 16-bit grey to white.
                upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
            return np.asarray(upright.convert("RGB"))
    except Image.DecompressionBombError as error:
        raise ClipError("too large", f"the limit is {MAX_PIXELS:,} pixels") from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise ClipError("unreadable", "not a whole image") from error


def _to_sdr(image: np.ndarray, opener: Opener) -> np.ndarray:
    """Tone-maps an AVIF or HEIF image if it is HDR. FFmpeg reads the colour tags, which Pillow does not report."""
    with suppress(ClipError), open_container(opener) as container:
        if streams := video_streams(container):
            stream = default_stream(streams)
            frame = next(decoded(stream, packets(container, stream)), None)
            if frame is not None and frame.color_trc in HDR_TRANSFERS:
                return tone_map(image.astype(np.uint16) * 257, frame.color_trc, frame.color_primaries)
    return image
