"""A small picture of each appearance's face."""

from pathlib import Path

import cv2
import numpy as np

from operadata.common.errors import ClipError
from operadata.common.files import digest
from operadata.cutting.appearances import Appearance, work_folder
from operadata.faces.geometry import Face, aligned_crop
from operadata.media.footage import open_footage, reading
from operadata.media.timeline import Passage

PIXELS = 144


def jpeg(crop: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(crop, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def thumbnail_file(manifest: Path, one: Appearance) -> Path:
    key = digest(one.sha256, float(one.start_s), one.face_x, one.face_y)
    return work_folder(manifest) / "thumbnails" / f"{key[:32]}.jpg"


def thumbnail(manifest: Path, one: Appearance) -> bytes:
    """Returns a JPEG of the face: the one that cutting saved, or else one from the recording.

    Raises `ClipError` if neither is on this machine.
    """
    if (saved := thumbnail_file(manifest, one)).exists():
        return saved.read_bytes()
    footage, _ = open_footage(manifest.parent / one.path)
    with reading():
        for _, image in footage.frames(Passage.of(footage.times, one.start_s, one.end_s).indices[:5].tolist()):
            return jpeg(aligned_crop(image, Face.from_centre(one.face_x, one.face_y, one.face_size), PIXELS))
    raise ClipError("unreadable", f"no frame can be decoded at {one.start_s} s")
