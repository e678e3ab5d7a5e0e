import numpy as np
import pytest

from operadata.forgers import voice
from operadata.media.sound import onset

RATE = 16_000


def tone(hertz, seconds, lead_s=0.0, level=0.3):
    wave = level * np.cos(2 * np.pi * hertz * np.arange(round(seconds * RATE)) / RATE)
    return np.concatenate([np.zeros(round(lead_s * RATE)), wave]).astype(np.float32)


def pitch(sound):
    return np.abs(np.fft.rfft(sound)).argmax() * RATE / len(sound)


def test_own_sound_is_rotated_behind_its_lead_in_without_a_click():
    own = np.concatenate([tone(101, 1, lead_s=0.3), tone(202, 1)[::-1]])
    driven = voice.driving_sound(own, None)
    assert len(driven) == len(own)
    assert onset(driven) == onset(own)
    assert pitch(driven[RATE // 2 : RATE]) == pytest.approx(202, abs=3)
    assert pitch(driven[RATE * 3 // 2 : 2 * RATE]) == pytest.approx(101, abs=3)
    assert np.abs(np.diff(driven[onset(own) + 1 :])).max() < 0.04


@pytest.mark.parametrize("seconds", [0.01, 0.3, 5])
def test_another_voice_fills_the_same_length_at_the_same_loudness(seconds):
    own = tone(100, 2, lead_s=0.2)
    driven = voice.driving_sound(own, tone(400, seconds, lead_s=0.7, level=0.02))
    assert (len(driven), onset(driven)) == (len(own), onset(own))
    assert driven.std() == pytest.approx(own.std(), rel=1e-4)
    assert pitch(driven[RATE // 2 : RATE]) == pytest.approx(400, abs=30)


def test_a_sound_too_late_to_rotate_is_kept():
    own = tone(100, 0.13, lead_s=1)
    assert np.array_equal(voice.driving_sound(own, None), own)


def test_a_held_note_opens_the_mouth_and_a_rest_closes_it():
    assert voice.loudness(tone(200, 1)).min() > 0.9
    assert voice.loudness(tone(200, 1, lead_s=0.4))[:10].max() == 0


def test_syllables_vary_in_every_second():
    levels = voice.syllables(2500, np.random.default_rng(0))
    assert levels[0] > 0.3
    assert levels.reshape(-1, 25).std(axis=1).min() > 0.08


@pytest.mark.parametrize("other", [None, tone(400, 3)], ids=["own", "other"])
def test_a_sentence_still_ends_in_quiet(other):
    own = np.concatenate([tone(100, 1.5, lead_s=0.5), tone(50, 1, level=0.002)])
    driven = voice.driving_sound(own, other)
    assert np.array_equal(driven[-RATE:], own[-RATE:])
    assert not np.allclose(driven[RATE : RATE * 3 // 2], own[RATE : RATE * 3 // 2], atol=0.01)
