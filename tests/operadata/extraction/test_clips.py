"""Tests of the frames and windows that are extracted from a clip."""

import tarfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from operadata.common.errors import ClipError
from operadata.media.images import from_bytes
from operadata.settings import Sampling
from tests.operadata.extracting import column, extract, job
from tests.operadata.making import encode, number_of, numbered, remux, singer, tone


def given(*samplings, **options):
    return job(*samplings, detector="given", **options)


def numbers(crops):
    """Returns the frame number shown in each crop. A crop is the 128×96 frame, doubled in size and centred."""
    return [number_of(from_bytes(crop["image"])[32::2, ::2]) for crop in crops]


@pytest.mark.parametrize(
    ("length", "sampling", "expected"),
    [
        (32, Sampling(count=8), [5, 8, 11, 14, 17, 20, 23, 26]),
        (25, Sampling(count=4), [0, 8, 16, 24]),
        (3, Sampling(count=8), [0, 1, 2]),
        (1, Sampling(count=8), [0]),
        (51, Sampling(count=1), [25]),
        (50, Sampling(every=10), [5, 15, 25, 35]),
        (100, Sampling(every=10, count=3), [5, 45, 85]),
    ],
)
def test_sampling_spans_the_clip(tmp_path, length, sampling, expected):
    crops = extract(encode(tmp_path / "a.mp4", numbered(length)), given(sampling))["frames"]
    assert column(crops, "frame_index") == numbers(crops) == expected
    assert column(crops, "time_s") == pytest.approx(np.array(expected) / 25)


def test_two_samplings_share_their_crops(tmp_path):
    few, many = Sampling(count=3), Sampling(every=10)
    crops = extract(encode(tmp_path / "a.mp4", numbered(51)), given(few, many))["frames"]
    both = [few.name, many.name]
    assert numbers(crops) == [5, 15, 25, 35, 45]
    assert column(crops, "samplings") == [both, [many.name], both, [many.name], both]


def test_a_passage_has_its_own_frames_and_sound(tmp_path):
    path = encode(tmp_path / "a.mp4", numbered(200), sound={"samples": np.r_[tone(300, 4), tone(4000, 4)]})
    rows = extract(path, given(count=3, windows=True), start_s=4.0, end_s=7.0)
    assert numbers(rows["frames"]) == [105, 137, 169]
    assert (rows["clips"][0]["n_frames"], rows["clips"][0]["duration_s"]) == (75, 3)
    assert column(rows["audio"], "start_s") == column(rows["motion"], "start_s") == [4.2, 6.2]
    assert [mask.sum() for mask in column(rows["motion"], "mask")] == [50, 15]
    assert [mask.sum() for mask in column(rows["audio"], "mask")] == [160, 48]
    assert rows["audio"][0]["log_mel"].reshape(80, 160)[:, 80].argmax() > 55
    assert numbers(extract(path, given(count=2), start_s=6.0, end_s=99.0)["frames"]) == [155, 194]
    with pytest.raises(ClipError, match=r"passage outside the clip.*8\.0 s"):
        extract(path, given(), start_s=9.0)


@pytest.mark.parametrize("rate", [10, 30, 60])
def test_windows_are_at_25_fps_whatever_the_rate(tmp_path, rate):
    images = [
        np.dstack([np.tile(np.uint8([0, 40]), (96, 48)) + round(80 * n / rate)] * 3) for n in range(rate * 5 // 2)
    ]
    rows = extract(encode(tmp_path / "a.mp4", images, rate=rate), given(count=2, windows=True))
    levels = from_bytes(rows["motion"][0]["mouths"], grey=True).reshape(50, -1).mean(axis=1)
    assert (levels - 20) / 80 == pytest.approx(0.2 + np.arange(50) / 25, abs=0.035 + 0.8 / rate)


@pytest.mark.parametrize(
    ("sound", "state", "heard"),
    [
        (None, "missing", []),
        ({"samples": np.zeros(80_000)}, "silent", []),
        ({"samples": tone(440, 5)}, "present", [160, 160]),
        ({"samples": tone(440, 2), "start_s": 3.2}, "present", [80]),
    ],
)
def test_audio_is_marked_missing_silent_or_present(tmp_path, sound, state, heard):
    path = encode(tmp_path / "a.mkv", numbered(110), sound=sound and sound | {"codec": "flac"})
    rows = extract(path, given(windows=True))
    assert rows["clips"][0]["audio"] == state and len(rows["motion"]) == 2
    assert [mask.sum() for mask in column(rows["audio"], "mask")] == heard


def test_the_lag_between_sound_and_lips_is_measured(tmp_path):
    opening = np.random.default_rng(0).random(30).repeat(2)
    images = np.full((60, 96, 96, 3), 180, np.uint8)
    for image, amount in zip(images, opening, strict=True):
        image[70 : 71 + round(10 * amount), 40:56] = 10
    noise = np.random.default_rng(1).normal(size=60 * 640) * 0.2
    path = encode(tmp_path / "a.mp4", images, sound={"samples": np.roll(opening, 3).repeat(640) * noise})
    assert extract(path, given(windows=True))["cues"][0]["audio_lag_s"] == 0.12


@pytest.mark.parametrize("packing", [None, "w", "w:gz"])
def test_a_folder_of_frames_is_read_in_number_order(tmp_path, packing):
    folder = tmp_path / "clip"
    folder.mkdir()
    for number, image in enumerate(numbered(12)):
        Image.fromarray(image).save(folder / f"frame{number}.png")
    (folder / "._frame0.png").write_text("clutter")
    (folder / "frame4.png").write_text("damaged")
    if packing:
        with tarfile.open(tmp_path / "a.tar", packing) as archive:
            archive.add(folder, "./set/clip")
    rows = (
        extract(tmp_path / "a.tar", given(count=12), member="set/clip") if packing else extract(folder, given(count=12))
    )
    assert numbers(rows["frames"]) == column(rows["frames"], "frame_index") == [0, 1, 2, 3, *range(5, 12)]
    assert rows["rejects"] == [{"frame_index": 4, "reason": "frame cannot be decoded"}]


@pytest.mark.parametrize("packing", ["w", "w:gz"])
def test_a_truncated_archive_gives_only_its_complete_videos(tmp_path, packing):
    with tarfile.open(tmp_path / "a.tar", packing) as archive:
        for name, crf in zip("abc", ("16", "17", "18"), strict=True):
            archive.add(encode(tmp_path / "part.mp4", numbered(100), options={"crf": crf}), f"{name}.mp4")
    data = (tmp_path / "a.tar").read_bytes()
    (tmp_path / "a.tar").write_bytes(data[: len(data) // 2])
    assert numbers(extract(tmp_path / "a.tar", given(count=2), member="a.mp4")["frames"]) == [5, 94]
    for member in ("b.mp4", "c.mp4"):
        with pytest.raises(ClipError, match="unreadable"):
            extract(tmp_path / "a.tar", given(), member=member)


def test_a_finished_crop_is_kept_as_it_is(tmp_path, models):
    image = singer()[0][0][32:288, 32:288]
    Image.fromarray(image).save(tmp_path / "a.png")
    rows = extract(tmp_path / "a.png", job(models=models, windows=True), cropped=True)
    assert np.array_equal(from_bytes(rows["frames"][0]["image"]), image)
    assert (rows["cues"][0]["embedding"] is None) == (models is None)
    assert rows["motion"] == rows["audio"] == []


def peaks_mb(paths):
    """Returns this process's peak memory after each clip. `getrusage` would include the parent's peak."""
    peaks = []
    for path in paths:
        rows = extract(path, given(count=4, windows=True))
        peaks.append(int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024)
    return peaks, rows


@pytest.mark.integration
@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="peak memory is read from /proc")
def test_memory_is_flat_on_an_hour_long_clip(tmp_path):
    images = [next(numbered(1))[:64, :64]] * 200
    short = encode(tmp_path / "short.mp4", images, sound={"samples": tone(440, 8)})
    hour = remux(short, tmp_path / "hour.mp4", repeats=450)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        (before, after), rows = pool.submit(peaks_mb, [short, hour]).result()
    assert column(rows["frames"], "frame_index") == [5, 30_001, 59_998, 89_994] and len(rows["audio"]) == 4
    assert after - before < 40  # The sound alone would take 230 MB, and the frames 1,100 MB.


def test_cues_do_not_depend_on_the_sampling(tmp_path):
    path = encode(tmp_path / "a.mp4", numbered(60))
    first, *others = (extract(path, given(count=count))["cues"][0] for count in (1, 3, 32))
    assert np.linalg.norm(first["movement"]) == pytest.approx(1)
    assert all(np.array_equal(first[name], other[name]) for other in others for name in ("movement", "look"))
