"""A file's kind is judged by its content."""

import av
import pytest
from PIL import Image

from operadata.media.formats import kind_of
from tests.operadata.making import all_frames, encode, number_of, numbered, tone

VIDEOS = {
    **dict.fromkeys(["mp4", "mov", "mkv", "avi", "ts", "m2ts", "flv", "h264"], "libx264"),
    **{"mpg": "mpeg1video", "vob": "mpeg2video", "wmv": "wmv2", "webm": "libvpx"},
}


@pytest.mark.parametrize("name", ["AVSEQ01.DAT", "no suffix", "a.jpg"])
@pytest.mark.parametrize("suffix", VIDEOS)
def test_a_video_under_any_name(tmp_path, suffix, name):
    path = encode(tmp_path / f"a.{suffix}", numbered(10), VIDEOS[suffix]).rename(tmp_path / name)
    assert kind_of(path) == "video"
    assert [number_of(image) for image in all_frames(path)] == list(range(10))


@pytest.mark.parametrize("name", ["a.jfif", "a.mp4"])
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "bmp", "tif", "avif", "heic", "jp2", "ppm"])
def test_a_still_under_any_name(tmp_path, suffix, name):
    Image.fromarray(list(numbered(6))[5]).save(path := tmp_path / f"a.{suffix}")
    path = path.rename(tmp_path / name)
    assert kind_of(path) == "still"
    assert [number_of(image) for image in all_frames(path)] == [5]


def test_other_files_are_not_footage(tmp_path):
    with av.open(str(tmp_path / "song.m4a"), "w", format="mp4") as container:
        stream = container.add_stream("aac", rate=16_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(tone(440, 1)[None].astype("float32"), "fltp", "mono")
        frame.sample_rate = 16_000
        container.mux(stream.encode(frame) + stream.encode(None))
    (tmp_path / "notes.txt").write_text("The free tickets")
    (tmp_path / "INFO.DAT").write_bytes(bytes(2048))
    (tmp_path / "folder").mkdir()
    assert [kind_of(path) for path in tmp_path.iterdir()] == [None] * 4


def test_damaged_and_missing_files_are_judged_by_suffix(tmp_path):
    (tmp_path / "page.mp4").write_text("<html>404</html>")
    assert [kind_of(tmp_path / name) for name in ("page.mp4", "absent.HEIC")] == ["video", "still"]
