import cv2
import numpy as np
import pytest

from operadata.faces.geometry import Face
from operadata.forgers import mouth_redraw, portrait_puppet
from operadata.forgers.smoothing import smoothed
from sample_footage import performance
from tests.sample_footage.test_rendering import mouth_darkness

FRAMES = 60
each_painter = pytest.mark.parametrize("painter", [mouth_redraw, portrait_puppet], ids=["redraw", "puppet"])


@pytest.fixture(scope="module")
def rendered():
    return performance("plain", 0, 2, FRAMES / 25)


@pytest.fixture(scope="module")
def frames(rendered):
    """Read-only, so that a painter which writes to its input fails."""
    pairs = list(rendered.frames())
    for image, keypoints in pairs:
        image.flags.writeable = keypoints.flags.writeable = False
    return [(image, Face.from_keypoints(keypoints)) for image, keypoints in pairs]


def forge(painter, frames, loudness=0.8, seed=0):
    return list(painter.paint(iter(frames), np.broadcast_to(loudness, len(frames)), np.random.default_rng(seed)))


def approximate(face):
    """As the cascade would place it: upright, too large and too low."""
    return Face.from_centre(face.centre[0] + 3, face.centre[1] + 8, face.width * 1.1)


@each_painter
@pytest.mark.parametrize("measured", [True, False])
def test_the_mouth_follows_the_driver_and_not_the_original(painter, measured, rendered, frames):
    driver = np.random.default_rng(1).uniform(size=FRAMES)
    original = rendered.song.loudness
    driver -= np.polyfit(original, driver, 1)[0] * original
    driver = (driver - driver.min()) / np.ptp(driver)
    given = frames if measured else [(image, approximate(face)) for image, face in frames]
    forged = forge(painter, given, driver)
    seen = [mouth_darkness(image, face.keypoints) for image, (_, face) in zip(forged, frames, strict=True)]
    assert np.corrcoef(seen, driver)[0, 1] > 0.8
    assert abs(np.corrcoef(seen, original)[0, 1]) < 0.3


@each_painter
def test_a_still_is_opened_or_closed(painter, rendered, frames):
    closed, opened = frames[rendered.song.loudness.argmin()], frames[rendered.song.loudness.argmax()]
    [image] = forge(painter, [closed], 1.0)
    assert mouth_darkness(image, closed[1].keypoints) > mouth_darkness(closed[0], closed[1].keypoints) + 0.08
    [image] = forge(painter, [opened], 0.0)
    assert mouth_darkness(image, opened[1].keypoints) < mouth_darkness(opened[0], opened[1].keypoints) / 2


@each_painter
def test_the_seed_fixes_the_forgery(painter, frames):
    first, again, other = (forge(painter, frames[:3], seed=seed) for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@each_painter
@pytest.mark.parametrize("shift", [(-150, 0), (0, 95), (150, -160)])
def test_a_face_at_the_edge_is_forged(painter, shift, frames):
    matrix = np.column_stack([np.eye(2), shift])
    cut = [(cv2.warpAffine(image, matrix, (321, 319)), face.moved(1, np.array(shift))) for image, face in frames[:3]]
    for image, (before, _) in zip(forge(painter, cut), cut, strict=True):
        assert (image.shape, image.dtype) == (before.shape, np.uint8)
        assert not np.array_equal(image, before)


@each_painter
def test_a_face_outside_the_frame_changes_nothing(painter, frames):
    image, face = frames[0]
    assert np.array_equal(forge(painter, [(image, face.moved(1, np.array([900, 0])))])[0], image)


@each_painter
def test_frames_are_streamed(painter, frames):
    source = iter(frames)
    next(painter.paint(source, np.ones(FRAMES), np.random.default_rng(0)))
    assert len(list(source)) >= FRAMES - mouth_redraw.LOOK_AHEAD


@each_painter
def test_only_the_face_changes(painter, frames):
    for image, (before, face) in zip(forge(painter, frames[:30]), frames, strict=False):
        rows, columns = np.nonzero((image != before).any(axis=2))
        top = face.keypoints[:2, 1].max() + 15 if painter is mouth_redraw else face.box[1]
        assert top < rows.min() < rows.max() < face.box[3] + 25
        assert face.box[0] - 15 < columns.min() < columns.max() < face.box[2] + 15


@each_painter
def test_the_face_is_taken_anew_after_a_cut(painter, frames):
    other = [(image, Face.from_keypoints(points)) for image, points in performance("opera", 0, 3, 0.08).frames()]
    after_cut = forge(painter, frames[:4] + other, 0.0)[4]
    x, y = (other[0][1].keypoints[3:].mean(axis=0) + np.array([0, 24])).astype(int)
    assert cv2.absdiff(after_cut, other[0][0])[y - 2 : y + 3, x - 8 : x + 9].mean() < 30


def test_the_puppet_blinks_and_follows_the_head_and_the_light(frames):
    image, face = frames[0]
    moving = [(np.roll(image, i // 3, 1) * (1 - i / 300), face.moved(1, np.array([i // 3, 0]))) for i in range(90)]
    moving = [(image.astype(np.uint8), face) for image, face in moving]
    forged = forge(portrait_puppet, moving)

    def level(image, point):
        return cv2.getRectSubPix(image, (5, 5), point.tolist()).mean()

    pupil, nose = np.array(
        [
            [level(fake, at) / level(real, at) for at in face.keypoints[[0, 2]]]
            for fake, (real, face) in zip(forged, moving, strict=True)
        ]
    ).T
    assert 0 < np.mean(pupil > 1.5 * np.median(pupil)) < 0.15
    assert nose == pytest.approx(1, abs=0.06)


def test_smoothing_removes_jitter_without_lag(frames):
    rng = np.random.default_rng(0)
    shaky = [(image, face.moved(1, rng.normal(0, 2, 2))) for image, face in frames]
    truth = np.array([face.keypoints[:3] for _, face in frames])
    steady = np.array([points[:3] for *_, points in smoothed(shaky)])
    assert np.abs(steady - truth).mean() < 0.6 * np.abs([face.keypoints[:3] for _, face in shaky] - truth).mean()
