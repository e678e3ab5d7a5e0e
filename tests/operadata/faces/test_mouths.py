"""A covered mouth is told from a visible one."""

import cv2
import numpy as np
import pytest

from operadata.faces.geometry import Face
from operadata.faces.mouths import mostly_hidden, mouth_hidden
from tests.operadata.extracting import covered
from tests.operadata.making import singer

COVERS = {
    "black beard": (20, 18, 18),
    "grey beard": (150, 150, 150),
    "red fan": (200, 20, 30),
    "sleeve": (170, 200, 250),
}


@pytest.mark.parametrize("colour", COVERS.values(), ids=COVERS)
@pytest.mark.parametrize("exposure", [1, 0.5])
def test_a_cover_hides_the_mouth(colour, exposure):
    images, keypoints = singer(0, 0.04, "plain")
    face = Face.from_keypoints(keypoints[0])
    assert not mouth_hidden((images[0] * exposure).astype(np.uint8), face)
    assert mouth_hidden((covered(images[0], keypoints[0], colour) * exposure).astype(np.uint8), face)


def test_lips_in_a_beard_are_visible():
    images, keypoints = singer(0, 0.04, "plain")
    image, face = covered(images[0], keypoints[0], COVERS["black beard"]), Face.from_keypoints(keypoints[0])
    cv2.line(image, *(keypoints[0, 3:] + np.array([0, 4])).astype(int), (170, 30, 40), 10)
    assert not mouth_hidden(image, face)


@pytest.mark.parametrize("style", ["plain", "opera"])
def test_no_rendered_singer_is_marked(style):
    for number in range(8):
        images, keypoints = singer(number, 0.04, style)
        assert not mouth_hidden(images[0], Face.from_keypoints(keypoints[0])), number


def test_any_keypoints_give_an_answer():
    random = np.random.default_rng(0)
    image = random.integers(0, 256, (40, 60, 3), np.uint8)
    for keypoints in random.uniform(-50, 100, (100, 5, 2)):
        assert mouth_hidden(image, Face.from_keypoints(keypoints)) in (True, False)


def test_a_clip_is_judged_by_most_of_its_frames():
    assert [mostly_hidden(flags) for flags in ([], [True, False], [True, True, False])] == [False, False, True]
