"""Reads and writes a clip's keypoints file: a CSV with `frame_index`, then `x0, y0` to `x4, y4`."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from operadata.common.errors import ClipError

COLUMNS = ["frame_index", *(f"{axis}{point}" for point in range(5) for axis in "xy")]


def write_keypoints(path: Path, keypoints: Mapping[int, np.ndarray]) -> None:
    rows = np.array([[index, *points.ravel()] for index, points in keypoints.items()]).reshape(-1, len(COLUMNS))
    np.savetxt(path, rows, fmt=["%d", *["%.2f"] * 10], delimiter=",", header=",".join(COLUMNS), comments="")


def read_keypoints(path: Path) -> dict[int, np.ndarray]:
    """Returns the (5, 2) keypoints of each listed frame, by frame index."""
    try:
        header, *lines = path.read_text(encoding="utf-8-sig").splitlines()
        if [name.strip().lower() for name in header.split(",")] != COLUMNS:
            raise ValueError(f"the header must be {','.join(COLUMNS)}")
        rows = [np.array(line.split(","), dtype=float) for line in lines if line.strip(", ")]
        return {int(row[0]): row[1:].reshape(5, 2) for row in rows}
    except (OSError, ValueError, OverflowError) as error:
        raise ClipError("unreadable keypoints", f"{path.name}: {error}".replace(str(path), path.name)) from error
