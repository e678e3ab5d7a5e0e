"""Extraction and forging follow the same person, and refuse to guess when the labels depend on the choice."""

import cv2
import numpy as np
import pytest

from operadata.clips import FAKE, REAL, Clip
from operadata.common.errors import ClipError
from operadata.extraction.clip import extract_clip
from operadata.media.writer import write_video
from tests.operadata.extracting import build, centres, extract, job
from tests.operadata.forgers.forging import forge, job_for, pictures
from tests.operadata.making import all_frames, encode, singer

pytestmark = pytest.mark.integration


def duet(left_scales, right_scales):
    """Returns frames of two singers side by side, each at the given scale in each frame."""

    def scaled(image, scale):
        return cv2.warpAffine(image, cv2.getRotationMatrix2D((160, 160), 0, scale), (320, 320))

    frames = zip(singer(0)[0], singer(1)[0], left_scales, right_scales, strict=False)
    return [np.hstack([scaled(left, a), scaled(right, b)]) for left, right, a, b in frames]


def sides(rows):
    return set((centres(rows["frames"])[:, 0] // 320).tolist())


def test_a_labelled_duet_needs_a_position(tmp_path, models):
    path, work = encode(tmp_path / "a.mp4", duet([1] * 5, [0.8] * 5)), job(models=models, count=1)
    for clip in (Clip("a", "a.mp4", REAL, identity="right"), Clip("a", "a.mp4", FAKE)):
        with pytest.raises(ClipError, match=r"several people.*give face_x and face_y"):
            extract_clip(clip, tmp_path, work)
    assert sides(extract(path, work, identity="right", face_x=480, face_y=160)) == {1}
    assert len(extract(path, work)["frames"]) == 1  # Without labels, either singer is right.


def test_a_small_bystander_does_not_make_a_clip_ambiguous(tmp_path, models):
    path = encode(tmp_path / "a.mp4", duet([0.45] * 5, [1.2] * 5))
    assert sides(extract(path, job(models=models, count=1), identity="right")) == {1}


def test_two_people_shown_in_turn_need_a_position(tmp_path, shared):
    first, second = (all_frames(min((shared / "data/grid" / name).iterdir()))[:12] for name in ("s1", "s4"))
    images = [cv2.resize(image, (360, 288)) for image in first + second]
    with pytest.raises(ClipError, match="several people"):
        extract(encode(tmp_path / "a.mp4", images), job(models=shared / "face-models"), identity="second")


def test_naming_a_cached_duet_refuses_it(tmp_path, in_process):
    write_video(tmp_path / "a.mp4", duet([1] * 5, [0.8] * 5), None)
    forging = job_for(tmp_path, ("mouth-redraw",), detector="cascade")
    for identity, reasons in (("", []), ("right", ["several people"] * 2)):
        clips = forge([Clip("a", "a.mp4", REAL, identity=identity)], tmp_path, tmp_path, forging)
        summary = build(tmp_path / "out", tmp_path / "tables", job(count=1), clips=list(clips.values()))
        assert [error.reason for _, error in summary.rejected_clips] == reasons


def test_a_fake_and_its_real_clip_follow_the_forged_person(tmp_path, in_process):
    """The left singer is seen first and in the middle frame, but the right one is seen more and is forged."""
    left, right = (np.array(duet([a] * 20, [b] * 20)) for a, b in ((1, 0.01), (0.01, 1)))
    shows_left = np.isin(np.arange(20), [0, 1, 9, 10, 11])
    write_video(tmp_path / "a.mp4", np.where(shows_left[:, None, None, None], left, right), None)
    forging = job_for(tmp_path, ("mouth-redraw",), detector="cascade")
    real, fake = forge([Clip("a", "a.mp4", REAL)], tmp_path, tmp_path, forging).values()
    for clip in (real, fake):
        assert len(pictures(tmp_path / "out" / clip.built)) == np.count_nonzero(~shows_left)
        assert sides(extract_clip(clip, tmp_path / "out", job(count=3))) == {1}
