"""A truncated file never passes as whole, and a complete one is never called truncated."""

import errno
import io
import tarfile
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from operadata.clips import REAL, Clip
from operadata.common.errors import CANNOT_OPEN, ClipError
from operadata.forgers.source import Source
from operadata.media.footage import reading
from tests.operadata.extracting import extract, job
from tests.operadata.making import encode, numbered, opened, remux, tone

GIVEN = job(detector="given")


def four_seconds(path, **options):
    return encode(path, numbered(100), muxer={"movflags": "faststart"} if path.suffix == ".mp4" else {}, **options)


@pytest.mark.parametrize(
    ("suffix", "padded"), [("mp4", False), ("mp4", True), ("mkv", False), ("mkv", True), ("avi", False), ("flv", False)]
)
def test_a_truncated_file_is_rejected_unless_the_passage_is_whole(tmp_path, suffix, padded):
    path = four_seconds(tmp_path / f"a.{suffix}", gop_size=5)
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2].ljust(len(data) * padded, b"\0"))
    video = opened(path)
    assert 1.2 < video.decoded_s < 2.5 and video.declared_s == pytest.approx(4, abs=0.1)
    for read in (lambda: extract(path, GIVEN), lambda: Source(Clip("a", path.name, REAL), tmp_path)):
        with pytest.raises(ClipError, match=r"truncated: only \d\.\d\d s of 4\.\d\d s"):
            read()
    assert len(extract(path, GIVEN, end_s=1.0)["frames"]) == 8


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "flv", "ts"])
@pytest.mark.parametrize("oddity", ["longer audio", "late start", "uneven frames"])
def test_a_complete_file_is_not_truncated(tmp_path, suffix, oddity):
    options = {
        "longer audio": {"sound": {"samples": tone(440, 7)}},
        "late start": {"times": 3000 + 40 * np.arange(100)},
        "uneven frames": {"times": np.r_[40 * np.arange(97), 5000, 6000, 7000]},
    }[oddity]
    video = opened(four_seconds(tmp_path / f"a.{suffix}", **options))
    assert video.declared_s == video.decoded_s


def test_a_losslessly_trimmed_file_is_not_truncated(tmp_path):
    video = opened(remux(four_seconds(tmp_path / "a.mp4"), tmp_path / "b.mp4", shift_s=Fraction(-2)))
    assert video.declared_s == video.decoded_s == 2


def test_a_long_damaged_stretch_is_not_transcoded_as_a_frozen_picture(tmp_path):
    data = bytearray((path := four_seconds(tmp_path / "a.mp4", gop_size=5)).read_bytes())
    quarter = len(data) // 4
    data[quarter : 3 * quarter] = bytes(2 * quarter)
    path.write_bytes(data)
    with pytest.raises(ClipError, match="more than a second cannot be decoded"):
        list(Source(Clip("a", "a.mp4", REAL), tmp_path).frames())


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.png", "a.tar"])
def test_a_failed_read_is_not_mistaken_for_damage(tmp_path, monkeypatch, name):
    class FailingFile(io.BytesIO):
        def read(self, size=-1):
            if size < 0 or self.tell() + size > len(self.getvalue()) * 0.7:
                raise OSError(errno.EIO, "Input/output error")
            return super().read(size)

    for video in ("a.mp4", "a.ts"):
        four_seconds(tmp_path / video, gop_size=1)
    Image.fromarray(next(numbered(1))).save(tmp_path / "a.png")
    with tarfile.open(tmp_path / "a.tar", "w:gz") as archive:
        archive.add(tmp_path / "a.mp4", "a.mp4")
    data = (tmp_path / name).read_bytes()
    with monkeypatch.context() as patch, pytest.raises(ClipError, match=CANNOT_OPEN), reading():
        patch.setattr(Path, "open", lambda *_: FailingFile(data))
        extract(tmp_path / name, GIVEN, member="a.mp4" if name == "a.tar" else "")
