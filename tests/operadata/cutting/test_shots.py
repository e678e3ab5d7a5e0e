"""Cuts, dissolves and fades are found, and a pan or a change of lighting is none of them."""

import cv2
import numpy as np
import pytest

from operadata.cutting.shots import IN_TRANSITION, find_shots, sketch


def view(seed, count, pan=0.0):
    """Returns the frames of a noisy camera that moves `pan` pixels a frame over some scenery."""
    rng = np.random.default_rng(seed)
    scenery = cv2.resize(rng.uniform(40, 220, (12, 12, 3)).astype(np.float32), (64, 64), interpolation=cv2.INTER_CUBIC)
    shifts = (np.array([[1, 0, pan * frame], [0, 1, 0]], float) for frame in range(count))
    moved = [cv2.warpAffine(scenery, shift, (64, 64), borderMode=cv2.BORDER_REFLECT) for shift in shifts]
    return moved + rng.normal(0, 1, (count, 64, 64, 3))


def shots_of(frames, bars=0):
    padded = np.pad(frames.clip(0, 255).astype(np.uint8), ((0, 0), (bars, bars), (0, 0), (0, 0)))
    return find_shots([sketch(frame) for frame in padded])


@pytest.mark.parametrize("bars", [0, 64])
@pytest.mark.parametrize(("length", "fades"), [(0, False), (4, False), (12, False), (30, False), (20, True)])
def test_a_transition_separates_two_shots_and_little_else(length, fades, bars):
    share = np.concatenate([np.zeros(30), np.linspace(0, 1, length + 2)[1:-1], np.ones(30)])[:, None, None, None]
    weights = np.clip([1 - 2 * share, 2 * share - 1], 0, 1) if fades else (1 - share, share)
    shots = shots_of(view(length, len(share), 0.1) * weights[0] + view(99, len(share), -0.1) * weights[1], bars)
    assert IN_TRANSITION < shots[0] < shots[-1]
    assert (shots[:26] == shots[0]).all() and (shots[-26:] == shots[-1]).all()
    assert (shots[(np.abs(share.ravel() - 0.5) < 0.3)] == IN_TRANSITION).all()


@pytest.mark.parametrize(("pan", "dimmed"), [(0, 0.3), (0, 0.6), (0.2, 1), (0.5, 1), (1, 1), (3, 1)])
def test_a_pan_or_a_change_of_lighting_is_one_shot(pan, dimmed):
    light = np.interp(range(60), [20, 40], [1, dimmed])[:, None, None, None]
    assert not shots_of(view(1, 60, pan) * light).any()


@pytest.mark.parametrize("count", [1, 2, 40])
def test_a_blank_picture_is_one_shot(count):
    assert not shots_of(np.zeros((count, 64, 64, 3))).any()
