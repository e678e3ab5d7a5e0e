"""Tells videos and stills from other files by their content."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from operadata.clips import is_footage, is_still
from operadata.common.errors import ClipError

Kind = Literal["video", "still"]
HEADER_BYTES = 400

STILL_SIGNATURES = {
    "jpeg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG",
    "webp": rb"RIFF....WEBP",
    "bmp": rb"BM....\0{4}",
    "tiff": rb"II\*\0|MM\0\*",
    "avif": rb"....ftyp(avif|mif1(....){1,6}avif)",
    "heif": rb"....ftyp(hei[cxms]|mif1)",
    "jpeg2000": rb"\0\0\0\x0cjP  ",
    "pnm": rb"P[56]\s+[#\d]",
}
CONTAINER_SIGNATURES = {
    "MP4 and MOV": rb"....(ftyp|moov|mdat|wide|free|skip)",
    "Matroska and WebM": rb"\x1aE\xdf\xa3",
    "AVI and Video CD": rb"RIFF....(AVI |CDXA)",
    "MPEG program stream and raw streams": rb"\0\0+\x01",
    "MPEG transport stream": rb"G.{187}G.{187}G|....G.{191}G.{191}G",
    "MXF": rb"\x06\x0e\x2b\x34",
    "ASF and WMV": rb"\x30\x26\xb2\x75",
    "DV": rb"\x1f\x07\0",
    "others that start with their name": rb"FLV\x01|OggS|\.RMF|GIF8|DKIF|YUV4MPEG2",
}
_STILL = re.compile(b"|".join(b"(?P<%b>%b)" % (name.encode(), start) for name, start in STILL_SIGNATURES.items()), re.S)
_CONTAINER = re.compile(b"|".join(CONTAINER_SIGNATURES.values()), re.S)


def kind_of(path: str | Path) -> Kind | None:
    """Returns whether the file is a video, a still or neither, judging by its first bytes.

    A missing or damaged file is judged by its suffix, so that it is listed and then rejected with a reason.
    """
    path, header = Path(path), b""
    with suppress(OSError):
        if path.is_file():  # Opening a named pipe would block.
            with path.open("rb") as stream:
                header = stream.read(HEADER_BYTES)
    kind = kind_of_header(header, path.name)
    # Audio files use the same containers, so a file with an unusual suffix has to be opened.
    return None if kind == "video" and not is_footage(path) and not _has_video_stream(path) else kind


def kind_of_header(header: bytes, name: str) -> Kind | None:
    """Returns the kind that a file's first bytes indicate, or else the kind that its suffix indicates."""
    if still_format(header):
        return "still"
    if _CONTAINER.match(header):
        return "video"
    return "still" if is_still(name) else "video" if is_footage(name) else None


def still_format(header: bytes) -> str | None:
    """Returns the name of the image format that a file's first bytes indicate."""
    return match.lastgroup if (match := _STILL.match(header)) else None


def _has_video_stream(path: Path) -> bool:
    from operadata.media.container import open_container, video_streams

    try:
        with open_container(lambda: path.open("rb")) as container:
            return bool(video_streams(container))
    except (ClipError, OSError):
        return False
