"""The reader returns the requested frames with their true times, in every codec and container."""

from fractions import Fraction

import av
import numpy as np
import pytest

from operadata.common.errors import ClipError
from operadata.media.container import decoded
from tests.operadata.making import all_frames, difference, encode, number_of, numbered, opened, remux, tone

COUNT = 90
UNEVEN = np.cumsum([0, *np.random.default_rng(0).choice([20, 40, 120, 400], COUNT - 1)])
DROPPED = np.cumsum([0, *np.random.default_rng(0).choice([40, 40, 40, 120], COUNT - 1)])
B_FRAMES = {"x264-params": "keyint=12:bframes=3:b-adapt=0:scenecut=0"}
OPEN_GOP = {"x264-params": B_FRAMES["x264-params"] + ":open-gop=1"}
HEVC = {"codec": "libx265", "options": {"x265-params": "log-level=none:pools=none:keyint=12:open-gop=1:bframes=3"}}
MPEG = {"gop_size": 12, "max_b_frames": 2}
KINDS = {
    "h264.mp4": {"options": B_FRAMES},
    "h264.mkv": {"options": B_FRAMES},
    "h264.avi": {"options": B_FRAMES},
    "h264.ts": {"options": B_FRAMES},
    "h264.flv": {"options": B_FRAMES},
    "raw.h264": {"options": B_FRAMES},
    "open-gop.mp4": {"options": OPEN_GOP},
    "open-gop.mkv": {"options": OPEN_GOP},
    "intra-refresh.mp4": {"options": {"x264-params": "keyint=12:intra-refresh=1"}},
    "intra-refresh.mkv": {"options": {"x264-params": "keyint=12:intra-refresh=1"}},
    "fragmented.mp4": {"options": B_FRAMES, "muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "no-index.mkv": {"options": B_FRAMES, "muxer": {"live": "1"}},
    "ntsc.mp4": {"options": B_FRAMES, "rate": Fraction(30000, 1001)},
    "variable.mp4": {"options": OPEN_GOP, "times": UNEVEN},
    "variable.mkv": {"options": B_FRAMES, "times": UNEVEN},
    "variable.ts": {"options": B_FRAMES, "times": UNEVEN},
    "variable-vp8.webm": {"codec": "libvpx", "times": UNEVEN},
    "dropped-frames.avi": {"codec": "mpeg4", "times": DROPPED},
    "hevc.mp4": HEVC,
    "hevc.mkv": HEVC,
    "av1.mp4": {"codec": "libsvtav1", "gop_size": 16},
    "vp8.webm": {"codec": "libvpx", "gop_size": 12},
    "vp9.webm": {"codec": "libvpx-vp9", "gop_size": 30},
    "mpeg1.mpg": {"codec": "mpeg1video", **MPEG},
    "mpeg2.vob": {"codec": "mpeg2video", **MPEG},
    "mpeg2.ts": {"codec": "mpeg2video", **MPEG},
    "mpeg4.avi": {"codec": "mpeg4", **MPEG},
    "mjpeg.mov": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "ffv1.mkv": {"codec": "ffv1", "gop_size": 12},
    "wmv2.wmv": {"codec": "wmv2"},
}


@pytest.fixture(autouse=True)
def seek_even_to_early_frames(monkeypatch):
    monkeypatch.setattr("operadata.media.video.FAR_FRAMES", 20)


def sequential(path):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24", threads=1) for frame in container.decode(video=0)]


def check_random_access(path):
    video, expected = opened(path), sequential(path)
    assert len(video.times) == len(expected)
    rng = np.random.default_rng(0)
    picks = [np.sort(rng.choice(len(expected), size, replace=False)) for size in (1, 1, 2, 3, 3, 5, 5, 8, 8, 32)]
    for indices in [*picks, [0], [len(expected) - 1], range(11, len(expected), 12), range(len(expected))]:
        found = dict(video.frames(indices))
        assert list(found) == list(indices)
        assert [index for index in indices if not np.array_equal(found[index], expected[index])] == []
    return video, expected


@pytest.mark.integration
@pytest.mark.parametrize("name", KINDS)
def test_random_access_equals_a_sequential_decode(tmp_path, name):
    kind = KINDS[name]
    video, frames = check_random_access(encode(tmp_path / name, numbered(COUNT), **kind))
    assert [number_of(frame) for frame in frames] == list(range(COUNT))
    times = kind["times"] / 1000 if "times" in kind else np.arange(COUNT) / float(kind.get("rate", 25))
    assert video.times == pytest.approx(times, abs=1e-3)


@pytest.mark.parametrize("name", ["h264.mp4", "open-gop.mp4", "hevc.mp4"])
@pytest.mark.parametrize("hidden", [5, 11, 17])
def test_an_edit_list_hides_the_frames_before_it(tmp_path, name, hidden):
    source = encode(tmp_path / name, numbered(COUNT), **KINDS[name])
    video, frames = check_random_access(remux(source, tmp_path / "trimmed.mp4", shift_s=Fraction(-hidden, 25)))
    assert [number_of(frame) for frame in frames] == list(range(hidden, COUNT))
    assert video.times == pytest.approx(np.arange(COUNT - hidden) / 25)


@pytest.mark.parametrize("name", ["h264.mp4", "open-gop.mp4", "hevc.mp4"])
def test_a_recording_that_starts_between_keyframes(tmp_path, name):
    source = encode(tmp_path / name, numbered(COUNT), **KINDS[name])
    check_random_access(remux(source, tmp_path / "late.mkv", skip=5))


def test_b_frames_stamped_in_coding_order(tmp_path):
    source = encode(tmp_path / "a.mp4", numbered(COUNT), options=B_FRAMES)
    with av.open(str(source)) as original, av.open(str(tmp_path / "b.mp4"), "w") as copy:
        stream = copy.add_stream_from_template(original.streams.video[0])
        for number, packet in enumerate(list(original.demux())[:-1]):
            packet.stream, packet.pts, packet.dts = stream, number * packet.duration, number * packet.duration
            copy.mux(packet)
    video, frames = check_random_access(tmp_path / "b.mp4")
    assert [number_of(frame) for frame in frames] == list(range(COUNT))
    assert video.times == pytest.approx(np.arange(COUNT) / 25)


@pytest.mark.parametrize("name", ["h264.ts", "mpeg1.mpg", "mpeg2.vob", "mpeg4.avi"])
def test_a_late_frame_is_reached_without_decoding_all_before_it(tmp_path, monkeypatch, name):
    video, seen = opened(encode(tmp_path / name, numbered(COUNT), **KINDS[name])), []
    monkeypatch.setattr(
        "operadata.media.video.decoded", lambda *source: (seen.append(frame) or frame for frame in decoded(*source))
    )
    assert [number_of(image) for _, image in video.frames([COUNT - 2])] == [COUNT - 2] and len(seen) < COUNT / 2


def test_a_large_file_is_opened_once_until_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr("operadata.media.footage.LARGE_BYTES", 0)
    path = encode(tmp_path / "a.mp4", numbered(3))
    assert opened(path) is opened(path)
    assert len(opened(encode(path, numbered(5))).times) == 5


def test_grid_mpeg1(shared):
    paths = sorted(shared.glob("data/grid/*/*.mpg"))
    assert paths
    check_random_access(paths[0])
    for path in paths:
        video, expected = opened(path), sequential(path)
        assert video.times == pytest.approx(np.arange(len(expected)) / 25, abs=1e-3)
        found = dict(video.frames([13, 40, 62]))
        assert all(np.array_equal(found[index], expected[index]) for index in (13, 40, 62))


def test_concatenated_recordings_get_increasing_times(tmp_path):
    part = encode(tmp_path / "part.ts", numbered(30), options=B_FRAMES).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 2)
    video, _ = check_random_access(tmp_path / "joined.ts")
    assert video.times == pytest.approx(np.arange(60) / 25)


@pytest.mark.parametrize(
    "name", ["h264.mp4", "h264.mkv", "h264.avi", "hevc.mp4", "vp8.webm", "mpeg4.avi", "mjpeg.mov", "mpeg1.mpg"]
)
@pytest.mark.parametrize("share", [0.5, 0.63, 0.8])
def test_a_truncated_download_gives_its_whole_frames(tmp_path, name, share):
    path = encode(tmp_path / name, numbered(COUNT), **KINDS[name], muxer={"movflags": "faststart"})
    whole = all_frames(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    video = opened(path)
    frames = dict(video.frames(range(len(video.times))))
    assert 10 < len(video.times) - 1 <= len(frames) < COUNT
    assert all(np.array_equal(frame, whole[round(video.times[index] * 25)]) for index, frame in frames.items())


@pytest.mark.parametrize("name", ["h264.mp4", "hevc.mp4", "av1.mp4", "vp9.webm"])
def test_frames_after_a_damaged_stretch_keep_their_numbers(tmp_path, name):
    path = encode(tmp_path / name, numbered(COUNT), **KINDS[name])
    whole, data = all_frames(path), path.read_bytes()
    with av.open(str(path)) as container:
        for packet in list(container.demux())[20:23]:
            start = data.index(bytes(packet), packet.pos)
            data = data[:start] + b"\xff" * packet.size + data[start + packet.size :]
    path.write_bytes(data)
    found = dict(opened(path).frames([3, 20, 21, 22, 23, 70, 89]))
    assert all(difference(found[index], whole[index]) == 0 for index in (3, 70, 89))


def test_files_that_cannot_be_used_say_why(tmp_path):
    whole = encode(tmp_path / "whole.mp4", numbered(COUNT), sound={"samples": tone(440, 1)})
    with av.open(str(whole)) as source, av.open(str(tmp_path / "sound.mp4"), "w") as copy:
        stream = copy.add_stream_from_template(source.streams.audio[0])
        for packet in list(source.demux(audio=0))[:-1]:
            packet.stream = stream
            copy.mux(packet)
    (tmp_path / "cut.mp4").write_bytes(whole.read_bytes()[:5000])
    (tmp_path / "page.mp4").write_text("<html>404</html>")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile whole.mp4\n")
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "folder").mkdir()
    causes = {
        "cut.mp4": "cut off before its index",
        "page.mp4": "not a video",
        "list.mp4": "not a video",
        "empty.mp4": "empty",
        "sound.mp4": "no picture",
        "folder": "no frames",
        "absent.mp4": "No such file",
    }
    for name, cause in causes.items():
        with pytest.raises(ClipError, match=cause):
            opened(tmp_path / name)


@pytest.mark.parametrize("name", ["h264.mp4", "h264.ts"])
@pytest.mark.parametrize("limit", ["video.MAX_FRAMES", "images.MAX_PIXELS"])
def test_size_limits(tmp_path, monkeypatch, name, limit):
    monkeypatch.setattr(f"operadata.media.{limit}", 10)
    with pytest.raises(ClipError, match=r"too large.*the limit is 10"):
        opened(encode(tmp_path / name, numbered(11)))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "flv"])
def test_a_file_with_gbk_tags_opens(tmp_path, suffix):
    source, path = encode(tmp_path / "source.mp4", numbered(5), max_b_frames=0), tmp_path / f"a.{suffix}"
    with av.open(source) as original, av.open(path, "w") as copy:
        stream = copy.add_stream("libx264", rate=25)
        stream.codec_context.width, stream.codec_context.height = 128, 96
        copy.metadata["title"] = stream.metadata["title"] = "12345678"
        for frame in original.decode():
            copy.mux(stream.encode(frame))
        copy.mux(stream.encode(None))
    data = path.read_bytes()
    assert b"12345678" in data
    path.write_bytes(data.replace(b"12345678", "贵妃醉酒".encode("gbk")))
    assert [number_of(image) for image in all_frames(path)] == list(range(5))
