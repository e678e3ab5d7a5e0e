"""Encodes and decodes PNG and JPEG bytes, and limits the size of images."""

import cv2
import numpy as np

from operadata.common.errors import ClipError

MAX_PIXELS = 80_000_000


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ClipError("too large", f"{width}x{height} pixels; the limit is {MAX_PIXELS:,}")


def to_png(image: np.ndarray) -> bytes:
    return _encoded(".png", image)


def to_jpeg(image: np.ndarray, quality: int) -> bytes:
    return _encoded(".jpg", image, cv2.IMWRITE_JPEG_QUALITY, quality)


def from_bytes(data: bytes, grey: bool = False) -> np.ndarray:
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_COLOR_RGB)
    if image is None:
        raise ValueError("the bytes are not an image")
    return image


def _encoded(suffix: str, image: np.ndarray, *options: int) -> bytes:
    """Encodes an RGB or greyscale image in the format that `suffix` names."""
    pixels = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(suffix, pixels, options)[1].tobytes()
