"""Audio is read as 16 kHz mono aligned with the video, and its log-mel has Wav2Lip's bands."""

import av
import numpy as np
import pytest

from operadata.extraction.audio import log_mel, standardised
from operadata.media.resampling import resample
from operadata.media.sound import read_sound
from tests.operadata.making import encode, number_of, numbered, opened, tone


def chirp(times):
    """Returns a rising tone. It never repeats, so any time shift can be detected."""
    return 0.4 * np.sin(2 * np.pi * (200 * times + 100 * times**2))


def with_chirp(path, rate=16_000, gains=(1,), start_s=0.0, seconds=4, video=None, **sound):
    samples = np.outer(gains, chirp(start_s + np.arange(round(seconds * rate)) / rate))
    sound |= {"samples": samples, "rate": rate, "start_s": start_s}
    return opened(encode(path, numbered(100), sound=sound, **(video or {})))


def expected(start_s, end_s):
    return chirp(start_s + np.arange(round((end_s - start_s) * 16_000)) / 16_000)


def lag_s(waveform, wanted):
    spectra = [np.fft.rfft(np.nan_to_num(wave), 2 * len(wanted)) for wave in (waveform, wanted)]
    return (np.fft.fftshift(np.fft.irfft(spectra[0] * spectra[1].conj())).argmax() - len(wanted)) / 16_000


@pytest.fixture(autouse=True)
def seek_even_to_early_sound(monkeypatch):
    monkeypatch.setattr("operadata.media.sound.FAR_S", 0.5)


@pytest.mark.parametrize("rate", [8000, 11127, 16_000, 22_050, 44_100, 44_101, 48_000, 96_000])
def test_any_rate_becomes_16_khz(tmp_path, rate):
    sound = read_sound(with_chirp(tmp_path / "a.mov", rate, codec="pcm_s16le"), [(0.2, 1.2), (3.0, 3.5)])
    assert (sound.sample_rate, sound.channels) == (rate, 1)
    assert np.abs(sound.spans[0] - expected(0.2, 1.2)).max() < 0.06
    assert np.abs(sound.spans[1] - expected(3.0, 3.5)).max() < 0.15


@pytest.mark.parametrize("gains", [(2, 0), (0, 2), (1, 1, 2, 0, 1, 1)])
@pytest.mark.parametrize("codec", ["pcm_u8", "pcm_s16le", "pcm_s24le", "pcm_f32le", "alac"])
def test_channels_are_averaged(tmp_path, gains, codec):
    sound = read_sound(with_chirp(tmp_path / "a.mov", gains=gains, codec=codec), [(1, 2)])
    assert sound.channels == len(gains)
    assert np.abs(sound.spans[0] - expected(1, 2)).max() < 0.02


def test_high_tones_do_not_alias(tmp_path):
    sound = {"samples": tone(11_000, 1, 48_000), "rate": 48_000, "codec": "pcm_s16le"}
    video = opened(encode(tmp_path / "a.mov", numbered(25), sound=sound))
    assert np.abs(read_sound(video, [(0.2, 0.8)]).spans[0]).max() < 0.005


@pytest.mark.parametrize(
    ("name", "picture", "codec"),
    [
        ("a.mp4", "libx264", "aac"),
        ("a.mkv", "libx264", "aac"),
        ("a.mkv", "libx264", "flac"),
        ("a.webm", "libvpx", "libopus"),
        ("a.ts", "libx264", "ac3"),
        ("a.mpg", "mpeg1video", "mp2"),
        ("a.avi", "libx264", "pcm_s16le"),
        ("a.avi", "mpeg4", "pcm_s16le"),
    ],
)
def test_sound_is_in_step_with_the_picture(tmp_path, name, picture, codec):
    video = with_chirp(tmp_path / name, 48_000, codec=codec, video={"codec": picture, "max_b_frames": 2})
    spans = [(0.2, 1.0), (3.0, 3.8)]
    for span, waveform in zip(spans, read_sound(video, spans).spans, strict=True):
        assert abs(lag_s(waveform, expected(*span))) < 0.002
    assert abs(lag_s(read_sound(video, spans[1:]).spans[0], expected(*spans[1]))) < 0.002, "after seeking"


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "aac"), ("a.mkv", "flac"), ("a.ts", "mp2")])
def test_sound_that_starts_late_and_ends_early(tmp_path, name, codec):
    video = with_chirp(tmp_path / name, 48_000, start_s=1, seconds=2, codec=codec)
    before, waveform, after = read_sound(video, [(0, 0.9), (1, 3), (3.1, 4)]).spans
    assert np.isnan(before).all() and np.isnan(after).all()
    assert abs(lag_s(waveform, expected(1, 3))) < 0.002


def test_sound_that_starts_long_after_the_picture(tmp_path):
    sound = {"samples": tone(440, 2, 48_000), "rate": 48_000, "codec": "mp2", "start_s": 30}
    video = opened(encode(tmp_path / "a.ts", numbered(165), rate=5, sound=sound))
    assert read_sound(video, [(30.5, 31.5)]).spans[0].std() == pytest.approx(0.4 / 2**0.5, rel=0.05)


def test_sound_that_starts_before_the_picture(tmp_path):
    video = with_chirp(tmp_path / "a.mkv", codec="flac", video={"times": 600 + 40 * np.arange(100)})
    assert abs(lag_s(read_sound(video, [(0, 1)]).spans[0], expected(0.6, 1.6))) < 0.002


def test_a_dropout_does_not_shift_what_follows(tmp_path):
    video = with_chirp(tmp_path / "a.mkv", codec="pcm_s16le", gap=(1, 1.5))
    waveform = read_sound(video, [(0, 3)]).spans[0]
    assert np.flatnonzero(np.isnan(waveform))[[0, -1]].tolist() == [16_000, 23_999]
    assert np.nanmax(np.abs(waveform - expected(0, 3))) < 0.01


def test_files_joined_end_to_end_keep_their_own_sound(tmp_path):
    sounds = [{"samples": tone(hertz, 2, 48_000), "rate": 48_000, "codec": "mp2"} for hertz in (500, 900)]
    parts = [encode(tmp_path / "part.ts", numbered(50), sound=sound).read_bytes() for sound in sounds]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    spans = read_sound(opened(tmp_path / "a.ts"), [(0.5, 1.5), (2.5, 3.5)]).spans
    assert [np.abs(np.fft.rfft(waveform)).argmax() for waveform in spans] == [500, 900]


def test_a_change_of_rate_mid_stream(tmp_path):
    parts = []
    for start, rate in ((0, 48_000), (8, 32_000)):
        sound = {"samples": tone(1000, 8, rate), "rate": rate, "codec": "mp2", "start_s": start + 1}
        times = 1000 * (start + 1) + 200 * np.arange(40)
        parts.append(encode(tmp_path / "part.ts", numbered(40), times=times, sound=sound, max_b_frames=0).read_bytes())
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    for waveform in read_sound(opened(tmp_path / "a.ts"), [(1, 2), (12, 13)]).spans:
        assert np.isfinite(waveform).all() and np.abs(np.fft.rfft(waveform)).argmax() == 1000


@pytest.mark.parametrize("hertz", [300, 1000, 4000])
def test_log_mel_of_a_tone(hertz):
    def slaney(f):
        return f * 3 / 200 if f < 1000 else 15 + 27 * np.log(f / 1000) / np.log(6.4)

    mel, mask = log_mel(tone(hertz, 2))
    assert mel.shape == (80, 160) and mask.all()
    assert mel[:, 80].argmax() == np.abs(np.linspace(slaney(55), slaney(7600), 82)[1:-1] - slaney(hertz)).argmin()
    assert mel[:, 80].min() == pytest.approx(np.log(1e-6), abs=0.01)
    assert mel[:, 80].max() - log_mel(tone(hertz, 2) / 2)[0][:, 80].max() == pytest.approx(np.log(4), abs=0.01)


def test_log_mel_masks_absent_sound():
    wave = tone(440, 1.5)
    wave[:8000] = np.nan
    mel, mask = log_mel(wave)
    assert np.isfinite(mel).all()
    assert np.flatnonzero(mask).tolist() == list(range(40, 120))


def test_standardising_is_per_clip_and_hides_loudness():
    noise = np.random.default_rng(0).normal(size=32_000)
    loud, quiet = (standardised([log_mel(noise * gain), log_mel(noise[:16_000] * gain / 4)]) for gain in (0.3, 0.1))
    waveform = np.hstack([loud[0], loud[1][:, :80]])
    assert (waveform.mean(), waveform.std()) == pytest.approx((0, 1), abs=1e-3)
    assert loud[0].mean() > loud[1][:, :80].mean() + 1 and not loud[1][:, 80:].any()
    assert np.abs(loud[0] - quiet[0]).max() < 0.02


@pytest.mark.parametrize("codec", ["pcm_u8", "pcm_s16le", "aac"])
def test_channels_of_opposite_polarity_do_not_cancel(tmp_path, codec):
    sound = read_sound(with_chirp(tmp_path / "a.mov", gains=(1.1, -0.9), codec=codec), [(1, 2)])
    assert np.abs(sound.spans[0] - expected(1, 2)).mean() < 0.01


def test_the_default_tracks_are_read(tmp_path):
    parts = [
        encode(tmp_path / f"{first}.mkv", list(numbered(60))[first:][:25], sound={"samples": tone(hertz, 1)})
        for first, hertz in ((0, 500), (30, 900))
    ]
    with av.open(parts[0]) as first, av.open(parts[1]) as second, av.open(tmp_path / "a.mkv", "w") as both:
        copies = {stream: both.add_stream_from_template(stream) for stream in (*first.streams, *second.streams)}
        for stream, copy in copies.items():
            copy.disposition = av.stream.Disposition.default.value * (stream.container is second)
        for packet in sorted((p for p in (*first.demux(), *second.demux()) if p.size), key=lambda p: p.dts or -999):
            packet.stream = copies[packet.stream]
            both.mux(packet)
    video = opened(tmp_path / "a.mkv")
    assert number_of(next(video.frames([0]))[1]) == 30
    assert np.abs(np.fft.rfft(read_sound(video, [(0.25, 0.75)]).spans[0])).argmax() * 2 == 900


@pytest.mark.integration
def test_resampling_and_log_mel_agree_with_torchaudio():
    import torch
    import torchaudio

    noise = np.random.default_rng(0).normal(0, 0.2, 32_000).astype(np.float32)
    for down, up in ((1, 2), (3, 1), (441, 160), (441, 320)):
        reference = torchaudio.functional.resample(torch.from_numpy(noise), down, up, lowpass_filter_width=16)
        assert np.abs(resample(noise, down, up) - reference.numpy()).max() < 1e-4
    transform = torchaudio.transforms.MelSpectrogram(
        16_000, 800, hop_length=200, f_min=55, f_max=7600, n_mels=80, norm="slaney", mel_scale="slaney"
    )
    reference = (transform(torch.from_numpy(noise))[:, :160] + 1e-6).log()
    assert np.abs(log_mel(noise)[0] - reference.numpy()).max() < 1e-4
