"""Painted and bearded faces are found, and ornaments are not taken for them."""

import cv2
import numpy as np
import pytest
from PIL import Image

from operadata.common.errors import ClipError
from operadata.faces import painted
from operadata.faces.finders import load_finder
from operadata.faces.geometry import square
from operadata.faces.tracking import OTHER_PERSON, SAME_EMBEDDING, DetectingTracker, Position
from tests.operadata.extracting import centres, column, extract, job
from tests.operadata.making import all_frames, encode

pytestmark = pytest.mark.integration


@pytest.fixture
def work(shared):
    return job(models=shared / "face-models", count=4)


def photograph(shared, name):
    return np.array(Image.open(shared / "data/opera" / name).convert("RGB"))


@pytest.mark.parametrize(("name", "centre", "hidden"), [("030.webp", (352, 172), True), ("089.jpg", (375, 400), False)])
def test_a_painted_face_in_a_photograph(shared, work, name, centre, hidden):
    assert work.faces.finder().scan(photograph(shared, name)) == []
    (crop,) = extract(shared / "data/opera" / name, work)["frames"]
    assert np.linalg.norm(centres([crop])[0] - centre) < crop["face_size"] / 4
    assert crop["mouth_hidden"] is hidden


def test_a_small_face_is_rejected_with_its_size(shared, work):
    with pytest.raises(ClipError, match=r"face too small: .* the face is 4\d px, and `faces.min_size` is 64"):
        extract(shared / "data/opera/057.webp", work)


def test_a_painted_face_is_followed_through_a_video(tmp_path, shared, work):
    image = cv2.resize(photograph(shared, "030.webp"), (640, 360))
    path = encode(tmp_path / "a.mp4", [np.roll(image, 4 * index, axis=1) for index in range(12)])
    crops = extract(path, work)["frames"]
    expected = [(352 + 4 * index, 172) for index in column(crops, "frame_index")]
    assert len(crops) == 4 and np.abs(centres(crops) - expected).max() < 20
    assert all(crop["keypoints"] is not None for crop in crops)


def test_one_frame_does_not_confirm_a_faint_face(tmp_path, shared, work):
    image = cv2.resize(photograph(shared, "030.webp"), (640, 360))
    with pytest.raises(ClipError, match="no face: 0 of"):
        extract(encode(tmp_path / "a.mp4", [image, *[np.zeros_like(image)] * 4]), work)


def test_a_faint_detection_of_an_ornament_is_no_face(shared, work):
    ornaments, finder = photograph(shared, "066.jpg"), painted.painted_finder(work.faces.finder())
    (face,) = work.faces.finder().scan(ornaments)
    cv2.circle(ornaments, face.centre.astype(int), int(face.size * 0.7), (90, 90, 90), -1)
    assert any(finder.detect_resized(ornaments, pixels) for pixels in painted.SCAN_PIXELS)
    assert finder.scan(ornaments) == []


def test_a_mirrored_or_turned_view_gives_the_same_keypoints(shared, work):
    image, finder = all_frames(shared / "cases/clean.mp4")[0], work.faces.finder()
    (face,) = finder.scan(image)
    for roll in (0, 20):
        (again,) = painted.painted_finder(finder).near(image, face.centre + 10, face.size, 160, roll)
        assert np.abs(again.keypoints - face.keypoints).max() < face.size / 15


def test_ordinary_footage_is_not_searched_again(shared, work, monkeypatch):
    monkeypatch.delattr(painted.PaintedFinder, "_view")
    assert extract(shared / "cases/titles.mp4", work)["frames"]


def test_the_cascade_has_no_second_search():
    assert painted.painted_finder(load_finder("cascade", None, 0.5)) is None


def test_a_partner_in_the_same_make_up_is_not_taken_for_the_singer(shared, work):
    finder, heads, embeddings = work.faces.finder(), [], []
    for image in (photograph(shared, name) for name in ("063.jpeg", "064.jpg")):
        (face,) = finder.scan(image)
        heads.append(square(image, face.centre, face.size * 2, 256))
        embeddings.append(finder.embed(image, face))
    assert embeddings[0] @ embeddings[1] > SAME_EMBEDDING
    tracker = DetectingTracker(finder, Position(np.array([128, 128]), None))
    assert tracker.follow(0, np.hstack(heads)).centre[0] < 256
    assert tracker.follow(1, np.hstack([heads[0] * 0, heads[1]])) == OTHER_PERSON
    assert tracker.follow(2, np.hstack(heads[::-1])).centre[0] > 256
