"""Motion features of known movements."""

import cv2
import numpy as np
import pytest

from operadata.extraction.motion import EYE_DISTANCE, MARGIN, OPENING, Sighting, measure
from operadata.faces.geometry import Face, template, transform

POINTS = template(96, MARGIN)
FACE = Face.from_keypoints(POINTS)
TEXTURE = cv2.resize(np.random.default_rng(0).integers(256, size=(40, 40), dtype=np.uint8), (200, 200))
X, Y, TURN, SCALE, WIDTH = range(10, 15)


def filmed(shift=(0, 0), degrees=0, zoom=1.0, frames=50):
    """Returns frames of a rigid face, twice the template's size, that moves by the given amounts each frame."""
    image, points = np.dstack([cv2.resize(TEXTURE, (400, 400))] * 3), POINTS * 2 + 100
    sightings = []
    for tick in range(frames):
        matrix = cv2.getRotationMatrix2D(points.mean(axis=0), degrees * tick, zoom**tick)
        matrix[:, 2] += np.multiply(shift, tick)
        face = Face.from_keypoints(transform(points, matrix))
        sightings.append(Sighting.of(cv2.warpAffine(image, matrix, (400, 400)), face))
    return sightings


@pytest.mark.parametrize(
    ("movement", "expected"),
    [
        ({"shift": (2, -1)}, [1 / EYE_DISTANCE, -0.5 / EYE_DISTANCE, 0, 0]),
        ({"degrees": 5}, [0, 0, np.radians(5), 0]),
        ({"zoom": 1.005}, [0, 0, 0, -np.log(1.005)]),
    ],
)
def test_rigid_movement_shows_only_in_the_alignment(movement, expected):
    features = measure(filmed(**movement)).features
    assert features.shape == (50, 144)
    assert features[1:, X:WIDTH] == pytest.approx(np.tile(expected, (49, 1)), abs=1e-5)
    assert np.abs(features[:, :X]).max() < 1e-5 and np.abs(features[:, OPENING + 1 :]).mean() < 0.003
    assert features[:, WIDTH] == pytest.approx(29.18 / 35.24, abs=1e-3)


def test_flow_is_in_eye_distances():
    flow = measure([Sighting(FACE, TEXTURE[:96, 60 - tick : 156 - tick]) for tick in range(50)]).features
    flow = flow[1:, OPENING + 1 :].reshape(49, 64, 2) * EYE_DISTANCE
    assert np.median(flow, axis=0) == pytest.approx(np.tile([1, 0], (64, 1)), abs=0.2)


def test_the_opening_grows_with_the_dark_between_the_lips():
    faces = np.full((4, 96, 96), 200, np.uint8)
    for rows, face in enumerate(faces):
        face[70 : 70 + 2 * rows, 40:56] = 0
    opening = measure([Sighting(FACE, face) for face in faces]).features[:4, OPENING]
    assert opening == pytest.approx(0.75 * 32 * np.arange(4) / EYE_DISTANCE**2)


@pytest.mark.parametrize(("gap", "masked"), [((20, 25), False), ((20, 26), True), ((0, 2), True), ((47, 50), True)])
def test_gaps_of_five_frames_are_interpolated_and_others_masked(gap, masked):
    missing = (np.arange(50) >= gap[0]) & (np.arange(50) < gap[1])
    motion = measure([None if lost else seen for lost, seen in zip(missing, filmed(shift=(2, 0)), strict=True)])
    assert motion.mask.tolist() == (~(missing & masked)).tolist()
    assert not motion.features[~motion.mask].any() and not motion.faces[~motion.mask].any()
    moving = motion.mask & np.r_[False, motion.mask[:-1]]
    assert motion.features[:, X] == pytest.approx(moving / EYE_DISTANCE, abs=1e-5)


def test_faces_in_a_gap_are_interpolated_linearly():
    sightings = [Sighting(FACE, np.full((96, 96), 4 * tick, np.uint8)) for tick in range(50)]
    sightings[20:25] = [None] * 5
    assert measure(sightings).faces[:, 0, 0].tolist() == list(range(0, 200, 4))


def test_short_and_mostly_empty_windows():
    assert measure(filmed(frames=12)).mask.tolist() == [True] * 12 + [False] * 38
    assert measure(filmed(frames=25) + [None] * 25) is None
    assert measure(filmed(frames=26) + [None] * 24).mask.sum() == 26
