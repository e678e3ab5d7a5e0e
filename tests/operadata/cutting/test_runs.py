"""A passage stays out of the part of a dissolve that shot detection missed."""

import numpy as np
import pytest

from operadata.cutting.following import DETECT_EVERY, Sighting
from operadata.cutting.runs import unmixed
from operadata.cutting.shots import IN_TRANSITION

CHANGES = [70, 10, 0, 0, 0, 0, 0, 0, 0, 30, 60, 80]
"""How far each sighting's embedding is turned towards another person's, in degrees."""


@pytest.mark.parametrize(
    ("before", "after", "rows"), [(IN_TRANSITION, IN_TRANSITION, (1, 9)), (0, IN_TRANSITION, (0, 9)), (0, 2, (0, 11))]
)
def test_a_changing_face_is_left_out_only_beside_a_dissolve(before, after, rows):
    sightings = [
        Sighting(5 + row * DETECT_EVERY, None, None, None, embedding=np.array([np.cos(angle), np.sin(angle)]))
        for row, angle in enumerate(np.radians(CHANGES))
    ]
    shots = np.repeat([before, 1, after], [5, len(CHANGES) * DETECT_EVERY, 5])
    assert unmixed(sightings, shots, finder=None) == rows
