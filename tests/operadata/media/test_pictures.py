"""However a picture is stored, it comes out upright, in square pixels and in its own colours."""

from fractions import Fraction

import cv2
import numpy as np
import pytest
from PIL import Image

from operadata.common.errors import ClipError
from operadata.media.hdr import HLG, PQ, tone_map
from tests.operadata.making import all_frames, difference, encode, opened, singer

COLOURS = np.array([[200, 30, 40], [30, 190, 60], [40, 50, 210], [225, 170, 140], [8, 8, 8], [245, 245, 245]], np.uint8)


@pytest.fixture(scope="module")
def picture():
    return singer()[0][0][40:280]


@pytest.mark.parametrize("matrix", [1, 6, 9], ids=["bt709", "bt601", "bt2020"])
@pytest.mark.parametrize("levels", [1, 2], ids=["limited", "full"])
@pytest.mark.parametrize(("codec", "pix_fmt"), [("libx264", "yuv420p"), ("libx265", "yuv420p10le")])
def test_colour_range_and_matrix(tmp_path, matrix, levels, codec, pix_fmt):
    bars = np.tile(np.repeat(COLOURS, 16, axis=0), (64, 1, 1))
    # x265 leaves decoding times unset if a video has fewer frames than its reordering delay.
    path = encode(tmp_path / "a.mp4", [bars] * 5, codec, pix_fmt, colorspace=matrix, color_range=levels)
    assert np.abs(all_frames(path)[0][32, 8::16].astype(int) - COLOURS).max() <= 4


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_display_matrix(tmp_path, picture, degrees, mirror):
    stored = np.rot90(picture[:, ::-1] if mirror else picture, -degrees // 90)
    path = encode(tmp_path / "a.mp4", [stored] * 2, rotation=degrees, mirror=mirror)
    assert (opened(path).width, opened(path).height) == (320, 240)
    assert difference(all_frames(path)[1], picture) < 5


def test_a_turned_picture_with_non_square_pixels(tmp_path, picture):
    stored = cv2.resize(np.rot90(picture, -1), (160, 320), interpolation=cv2.INTER_AREA)
    path = encode(tmp_path / "a.mp4", [stored], rotation=90, sample_aspect_ratio=Fraction(3, 2))
    assert difference(all_frames(path)[0], picture) < 6


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize(("orientation", "turns", "mirror"), [(1, 0, 0), (2, 0, 1), (3, 2, 0), (6, 1, 0), (8, 3, 0)])
def test_exif_orientation(tmp_path, picture, suffix, orientation, turns, mirror):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored = np.rot90(picture[:, ::-1] if mirror else picture, turns)
    Image.fromarray(stored).save(tmp_path / f"a.{suffix}", exif=exif)
    assert difference(all_frames(tmp_path / f"a.{suffix}")[0], picture) < 6


@pytest.mark.parametrize(("mode", "suffix"), [("L", "png"), ("RGBA", "png"), ("CMYK", "jpg"), ("I;16", "png")])
def test_still_modes(tmp_path, picture, mode, suffix):
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    image = Image.fromarray(grey.astype(np.uint16) * 257) if mode == "I;16" else Image.fromarray(grey).convert(mode)
    image.save(tmp_path / f"a.{suffix}")
    assert difference(all_frames(tmp_path / f"a.{suffix}")[0], np.dstack([grey] * 3)) < 4


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "bmp", "tif"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_truncated_still_is_unreadable(tmp_path, picture, suffix):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(picture).save(path)
    data = path.read_bytes()
    for length in (20, 100, len(data) // 2):
        path.write_bytes(data[:length])
        with pytest.raises(ClipError, match="unreadable"):
            opened(path)


def test_interlaced_fields_do_not_comb(tmp_path, picture):
    woven = picture.copy()
    woven[1::2] = np.roll(picture, 12, axis=1)[1::2]
    assert difference(woven, picture) > 10
    for name, codec in {"a.ts": "mpeg2video", "a.mp4": "libx264"}.items():
        path = encode(tmp_path / name, [woven] * 3, codec, options={"flags": "+ildct+ilme"})
        assert difference(all_frames(path)[1], picture) < 6


def test_a_change_of_size_mid_stream_keeps_the_first_size(tmp_path, picture):
    parts = [encode(tmp_path / "part.ts", [image] * 5).read_bytes() for image in (picture, cv2.pyrUp(picture))]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    assert [difference(frame, picture) < 8 for frame in all_frames(tmp_path / "a.ts")] == [True] * 10


def test_the_pixel_limit_counts_the_stretched_picture(tmp_path, picture, monkeypatch):
    monkeypatch.setattr("operadata.media.images.MAX_PIXELS", 100_000)
    with pytest.raises(ClipError, match="too large"):
        opened(encode(tmp_path / "a.mp4", [picture], sample_aspect_ratio=Fraction(2)))


def hdr_signal(nits, transfer):
    """Encodes BT.709 light as BT.2020 HLG or PQ, with the equations of ITU-R BT.2100 and BT.2087."""
    nits = nits @ np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]).T
    if transfer == PQ:
        power = (nits / 10_000) ** (2610 / 16384)
        return ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)
    scene = (nits / 1000) ** (1 / 1.2)
    bright = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


@pytest.mark.parametrize("transfer", [HLG, PQ])
@pytest.mark.parametrize(("name", "codec", "count"), [("a.mov", "libx265", 5), ("a.avif", "libsvtav1", 1)])
def test_hdr_gives_the_colours_of_the_sdr_original(tmp_path, picture, transfer, name, codec, count):
    signal = (hdr_signal(203 * (picture / 255) ** 2.4, transfer) * 255).round().astype(np.uint8)
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": transfer}
    path = encode(tmp_path / name, [signal] * count, codec, "yuv420p10le", **tags)
    assert difference(signal, picture) > 12 and difference(all_frames(path)[0], picture) < 7


@pytest.mark.parametrize("transfer", [HLG, PQ])
def test_hdr_highlights_are_compressed_and_not_clipped(transfer):
    greys = np.tile(np.array([0, 50, 203, 300, 1000])[None, :, None], 3)
    levels = tone_map((hdr_signal(greys, transfer) * 65535).astype(np.uint16), transfer, 9)[0, :, 1]
    assert levels[:2].tolist() == [0, 142] and 235 < levels[2] < levels[3] < levels[4]


def test_a_phone_hlg_video_matches_its_sdr_original(shared):
    hdr, sdr = (next(opened(shared / "cases" / name).frames([0]))[1] for name in ("phone-hlg.MOV", "clean.mp4"))
    assert difference(hdr, sdr) < 5
