"""The measures and allowed ranges for the tables that are too big to load."""

from dataclasses import dataclass

from operadata import schemas
from operadata.validation.summaries import Measure

CROP_PIXELS = 256
# Unbounded values get this upper bound, so that infinity fails.
FINITE_LIMIT = 1e9

Bounds = dict[Measure, tuple[float, float]]


@dataclass(frozen=True)
class StreamedTable:
    order: str | None
    """The column that must increase within a clip."""
    bounds: Bounds


def _not_null(*columns: str) -> Bounds:
    return {(column, "nulls"): (0, 0) for column in columns}


def _vector(column: str, shortest: int, longest: int | None = None) -> Bounds:
    return {(column, "length"): (shortest, longest or shortest), (column, "non-finite values"): (0, 0)}


def _mask(length: int) -> Bounds:
    return {("mask", "length"): (length, length), ("mask", "true values"): (1, length)}


def _png(column: str, side: int, stacked: int = 1) -> Bounds:
    return {(column, "PNG width"): (side, side), (column, "PNG height"): (side * stacked, side * stacked)}


def _values(**ranges: tuple[float, float]) -> Bounds:
    return {(column, "value"): bounds for column, bounds in ranges.items()}


STREAMED = {
    "frames": StreamedTable(
        "frame_index",
        _not_null("frame_index", "time_s", "samplings", "box", "face_size", "visible", "contrast", "sharpness", "image")
        | _values(
            frame_index=(0, FINITE_LIMIT), time_s=(0, FINITE_LIMIT), confidence=(0, 1), face_size=(1, FINITE_LIMIT)
        )
        | _values(visible=(0, 1.001), contrast=(0, 255), sharpness=(0, FINITE_LIMIT))
        | {("samplings", "length"): (1, FINITE_LIMIT)}
        | _vector("box", 4)
        | _vector("keypoints", 10)
        | _png("image", CROP_PIXELS),
    ),
    "audio": StreamedTable(
        "start_s",
        _not_null("start_s", "log_mel", "mask")
        | _values(start_s=(0, FINITE_LIMIT))
        | _vector("log_mel", schemas.MEL_BANDS * schemas.MEL_FRAMES)
        | _mask(schemas.MEL_FRAMES),
    ),
    "motion": StreamedTable(
        "start_s",
        _not_null("start_s", "mouths", "faces", "features", "mask")
        | _values(start_s=(0, FINITE_LIMIT))
        | _png("mouths", schemas.MOUTH_PIXELS, schemas.MOTION_FRAMES)
        | _png("faces", schemas.FACE_PIXELS, schemas.MOTION_FRAMES)
        | _vector("features", schemas.MOTION_FRAMES * schemas.MOTION_FEATURES)
        | _mask(schemas.MOTION_FRAMES),
    ),
    "cues": StreamedTable(
        None,
        _not_null("look")
        | _vector("embedding", 1, 4096)
        | _vector("look", 1, 4096)
        | _vector("movement", 1, 4096)
        | _vector("background", 1, 4096)
        | _vector("spectrum", 2 * schemas.MEL_BANDS)
        | _values(leading_silence_s=(0, 1.001), audio_lag_s=(-1, 1)),
    ),
}
