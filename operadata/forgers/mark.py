"""A marker at the end of every built file, real or fake, so that prediction does not transcode it again."""

import os
from pathlib import Path

MARK = b"\0\0\0\x18freeOperaBench built"
"""To an MP4 reader it is an empty box, and a JPEG reader stops before it."""


def mark_as_built(path: Path) -> None:
    with path.open("ab") as file:
        file.write(MARK)


def is_built(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - len(MARK)))
        return file.read() == MARK
