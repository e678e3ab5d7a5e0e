"""Extraction for prediction reports what it did not examine."""

import cv2
import numpy as np
import pytest

from operadata.extraction.people import extract_people
from operadata.settings import FaceSettings, Preprocessing, Sampling
from tests.operadata.making import encode, singer

pytestmark = pytest.mark.integration


def examine(path, models=None, crf=None, **settings):
    faces = FaceSettings(detector="insightface" if models else "cascade", **settings)
    return extract_people(
        path, Preprocessing(faces=faces, frames=Sampling(count=4), transcode_crf=crf), lambda: models, False
    )


@pytest.mark.parametrize("crf", [None, 23])
def test_the_decoded_and_declared_durations(tmp_path, crf):
    path = encode(tmp_path / "a.mp4", singer()[0], muxer={"movflags": "faststart"}, gop_size=5)
    whole = examine(path, crf=crf)
    assert (whole.decoded_s, whole.declared_s, whole.truncated, whole.unchecked) == (2, 2, False, [])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    half = examine(path, crf=crf)
    assert half.truncated and half.declared_s == 2 and half.decoded_s == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(("min_size", "people"), [(120, 1), (300, 0)])
def test_each_face_that_is_too_small_is_listed_once(tmp_path, models, min_size, people):
    small = [np.pad(cv2.pyrDown(image), [(80, 80), (80, 80), (0, 0)]) for image in singer(1)[0][:4]]
    path = encode(tmp_path / "a.mp4", map(np.hstack, zip(singer()[0], small, strict=False)))
    found = examine(path, models, min_size=min_size)
    assert len(found.people) == people
    assert [face.reason for face in found.unchecked] == ["face too small"] * (2 - people)
    assert found.unchecked[-1].box[0] > 320


def test_usable_and_wanted_crops(tmp_path):
    path = encode(tmp_path / "a.mp4", [*singer()[0][:2], *np.full((10, 320, 320, 3), 90, np.uint8)])
    (person,) = examine(path).people
    assert (person.wanted_crops, person.usable_crops, person.rejected) == (4, 2, {"no face": 3})
