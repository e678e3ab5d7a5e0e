from itertools import combinations

import av
import cv2
import numpy as np
import pytest

from operadata.clips import REAL
from operadata.faces.geometry import Face, aligned_crop, template
from operadata.faces.keypoint_files import read_keypoints
from sample_footage import performance, render_performer


def mouth_darkness(image, keypoints):
    """Returns the share of dark pixels around the middle of the mouth."""
    red = aligned_crop(image, Face.from_keypoints(keypoints), 128)[..., 0]
    x, y = template(128)[3:].mean(axis=0).astype(int)
    patch = red[y - 6 : y + 12, x - 8 : x + 9]
    return float((patch < 0.45 * np.percentile(patch, 90)).mean())


def test_a_performer_is_written_as_a_real_clip(tmp_path):
    clip = render_performer(tmp_path / "new", "mei", "opera", 0, 0, 0.4)
    assert (clip.clip_id, clip.path, clip.identity, clip.label) == ("mei.mp4", "mei.mp4", "mei", REAL)
    with av.open(tmp_path / "new" / clip.path) as container:
        assert container.streams.audio[0].codec_context.sample_rate == 16_000
        assert len(list(container.decode(video=0))) == 10
    written = read_keypoints(tmp_path / "new" / clip.keypoints)
    assert list(written) == list(range(10))
    expected = [points for _, points in performance("opera", 0, 0, 0.4).frames()]
    np.testing.assert_allclose(list(written.values()), expected, atol=0.006)


def test_a_rerun_writes_the_same_bytes(tmp_path):
    for folder in "ab":
        clip = render_performer(tmp_path / folder, "mei", "opera", 3, 1, 0.2)
    for name in (clip.path, clip.keypoints):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()


def test_frames_can_be_read_twice():
    rendered = performance("plain", 0, 0, 0.12)
    np.testing.assert_array_equal(*([image for image, _ in rendered.frames()] for _ in range(2)))


def test_style_seed_and_number_each_give_another_performer():
    arguments = [("opera", 0, 0), ("opera", 0, 4), ("opera", 1, 0), ("plain", 0, 0)]
    performances = [performance(*given, 0.2) for given in arguments]
    for one, other in combinations(performances, 2):
        assert cv2.absdiff(next(one.frames())[0], next(other.frames())[0]).mean() > 10
        assert abs(np.corrcoef(one.sound, other.sound)[0, 1]) < 0.5


def test_opera_cycles_through_the_roles():
    roles = [performance("opera", 0, number, 0.04).figure.looks.role for number in range(5)]
    assert roles == ["dan", "sheng", "chou", "jing", "dan"]


@pytest.mark.integration
@pytest.mark.parametrize("style", ["opera", "plain"])
def test_the_lips_follow_the_voice(style):
    rendered = performance(style, 0, 1, 3)
    heard = rendered.sound.reshape(75, -1).std(axis=1)
    seen = [mouth_darkness(*frame) for frame in rendered.frames()]
    assert np.abs(rendered.sound).max() < 1
    assert np.corrcoef(heard, seen)[0, 1] > 0.85


def test_keypoints_stay_on_the_face_as_it_moves():
    frames = list(performance("plain", 0, 2, 2).frames())
    assert np.ptp([points[2] for _, points in frames], axis=0).max() > 5
    for eye in (0, 1):
        spots = [cv2.getRectSubPix(image, (5, 5), points[eye].tolist()).mean() for image, points in frames]
        cheeks = [cv2.getRectSubPix(image, (5, 5), (points[eye] + [0, 25]).tolist()).mean() for image, points in frames]
        on_pupil = np.array(spots) < 0.5 * np.array(cheeks)
        assert 0.8 < on_pupil.mean() < 1, "the pupil shows except in a blink"


@pytest.mark.parametrize(("style", "seconds", "message"), [("noh", 1, "opera or plain"), ("plain", 0, "no frame")])
def test_bad_arguments_are_named(style, seconds, message):
    with pytest.raises(ValueError, match=message):
        performance(style, 0, 0, seconds)
