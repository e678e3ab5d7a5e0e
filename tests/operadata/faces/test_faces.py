"""One person is found, followed and cropped."""

from fractions import Fraction

import cv2
import numpy as np
import pytest
from PIL import Image

from operadata.common.errors import ClipError
from operadata.faces.geometry import Face, aligned_crop
from operadata.faces.keypoint_files import COLUMNS, write_keypoints
from operadata.faces.tracking import DetectingTracker
from operadata.media.images import from_bytes
from tests.operadata.extracting import centres, column, extract, job
from tests.operadata.making import all_frames, difference, encode, singer

BLANK = np.full((320, 320, 3), 90, np.uint8)
JING = 3


def zoomed(image, scale, about=(160, 160)):
    matrix = cv2.getRotationMatrix2D(about, 0, scale)
    return cv2.warpAffine(image, matrix, (320, 320), borderMode=cv2.BORDER_CONSTANT)


def position(keypoints, shift=0):
    face = Face.from_keypoints(keypoints)
    return {"face_x": face.centre[0] + shift, "face_y": face.centre[1], "face_size": face.width}


def errors(crops, keypoints):
    """Returns each box's distance from the true face, in face widths."""
    faces = [Face.from_keypoints(keypoints[crop["frame_index"]]) for crop in crops]
    return np.linalg.norm(centres(crops) - [face.centre for face in faces], axis=1) / faces[0].width


@pytest.fixture(scope="module")
def speakers(shared):
    """Returns fifty frames each of four real people, scaled and centred alike."""
    people = []
    for name in ("s1", "s2", "s4", "s29"):
        path = sorted((shared / "data/grid" / name).iterdir())[0]
        box = extract(path, job(models=shared / "face-models", count=1))["frames"][0]["box"]
        scale = 120 / (box[2] - box[0])
        matrix = np.column_stack([np.eye(2) * scale, 160 - (box[:2] + box[2:]) / 2 * scale])
        frames = (all_frames(path) * 2)[:50]
        people.append([cv2.warpAffine(frame, matrix, (320, 320), borderMode=cv2.BORDER_REPLICATE) for frame in frames])
    return people


@pytest.mark.integration
def test_detected_faces_lie_on_the_true_ones(tmp_path, models):
    images, keypoints = singer()
    crops = extract(encode(tmp_path / "a.mp4", images), job(models=models))["frames"]
    assert len(crops) == 8 and errors(crops, keypoints).max() < 0.15
    for crop in crops:
        assert from_bytes(crop["image"]).shape == (256, 256, 3)
        if models:
            assert np.abs(crop["keypoints"] - keypoints[crop["frame_index"]].ravel()).mean() < 5
        else:
            assert crop["keypoints"] is None


@pytest.mark.parametrize("kind", ["av1", "hevc 10-bit", "interlaced", "non-square", "odd size", "turned"])
def test_crops_equal_those_of_the_plain_copy(tmp_path, kind):
    images, keypoints = (part[:6] for part in singer())
    squeezed = [cv2.resize(image, (240, 320), interpolation=cv2.INTER_AREA) for image in images]
    name, stored, options = {
        "av1": ("a.mp4", images, {"codec": "libsvtav1"}),
        "hevc 10-bit": ("a.mkv", images, {"codec": "libx265", "pix_fmt": "yuv420p10le"}),
        "interlaced": ("a.ts", images, {"codec": "mpeg2video", "options": {"flags": "+ildct+ilme"}}),
        "non-square": ("a.mp4", squeezed, {"sample_aspect_ratio": Fraction(4, 3)}),
        "odd size": ("a.webm", [image[:317, :311] for image in images], {"codec": "libvpx"}),
        "turned": ("a.mov", np.rot90(images, -1, (1, 2)), {"rotation": 90}),
    }[kind]
    write_keypoints(tmp_path / "a.csv", dict(enumerate(keypoints)))
    crops = extract(encode(tmp_path / name, stored, **options), keypoints="a.csv")["frames"]
    plain = [aligned_crop(image, Face.from_keypoints(points)) for image, points in zip(images, keypoints, strict=True)]
    assert difference([from_bytes(crop["image"]) for crop in crops], plain) < 4.5


@pytest.mark.parametrize("side", [112, 256, 1024])
@pytest.mark.parametrize("margin", [0.9, 1.2])
def test_a_face_that_fills_the_frame(tmp_path, models, side, margin):
    images, keypoints = singer()
    Image.fromarray(aligned_crop(images[0], Face.from_keypoints(keypoints[0]), side, margin)).save(tmp_path / "a.bmp")
    (crop,) = extract(tmp_path / "a.bmp", job(models=models))["frames"]
    assert np.abs(centres([crop]) / side - 0.5).max() < 0.12 and crop["face_size"] > side * 0.6


@pytest.mark.integration
def test_the_same_person_is_followed_when_the_other_face_becomes_larger(tmp_path, models):
    pairs = zip(singer(0)[0], singer(1)[0], np.linspace(1.2, 0.75, 50), strict=True)
    images = [np.hstack([zoomed(left, scale), zoomed(right, 1.95 - scale)]) for left, right, scale in pairs]
    crops = extract(encode(tmp_path / "a.mp4", images), job(models=models))["frames"]
    assert len(crops) == 8 and (centres(crops)[:, 0] < 320).all()
    assert crops[-1]["frame_index"] == 44 and crops[-1]["face_size"] < crops[0]["face_size"] * 0.85


@pytest.mark.parametrize("given", [{}, {"face_x": 160, "face_y": 160, "face_size": 120}], ids=["found", "given"])
@pytest.mark.parametrize(("first", "second"), [(0, 1), (2, 3), (1, 3)])
def test_frames_of_another_person_are_rejected(tmp_path, speakers, models, first, second, given):
    path = encode(tmp_path / "a.mp4", speakers[first][:20] + speakers[second][20:32] + speakers[first][32:])
    rows = extract(path, job(models=models, windows=True), **given)
    kept = column(rows["frames"], "frame_index")
    assert len(kept) == 8 and (kept[0], kept[-1]) == (5, 44)
    assert [index for index in kept if 20 <= index < 32] == []
    assert set(column(rows["rejects"], "reason")) == {"another person"}
    assert (np.flatnonzero(rows["motion"][0]["mask"]) + 5).tolist() == [*range(5, 20), *range(32, 45)]


def test_the_person_seen_most_is_followed_even_if_another_is_seen_first(tmp_path, shared, speakers):
    path = encode(tmp_path / "a.mp4", speakers[0][:14] + speakers[1][14:])
    kept = column(extract(path, job(models=shared / "face-models"))["frames"], "frame_index")
    assert len(kept) == 8 and min(kept) >= 14


def test_the_same_person_is_followed_when_people_swap_places(tmp_path, shared, speakers):
    pairs = enumerate(zip(speakers[0], speakers[1], strict=True))
    path = encode(tmp_path / "a.mp4", [np.hstack(pair if index < 25 else pair[::-1]) for index, pair in pairs])
    crops = extract(path, job(models=shared / "face-models"), face_x=160, face_y=160, face_size=120)["frames"]
    assert (centres(crops)[:, 0] > 320).tolist() == [False] * 4 + [True] * 4


@pytest.mark.integration
@pytest.mark.parametrize("shown", [range(25), range(25, 50), range(18, 32)], ids=["first", "last", "middle"])
def test_frames_without_a_face_are_replaced(tmp_path, shown):
    images = [image if index in shown else BLANK for index, image in enumerate(singer()[0])]
    rows = extract(encode(tmp_path / "a.mp4", images))
    kept = column(rows["frames"], "frame_index")
    assert len(kept) == 8 and set(kept) <= set(shown)
    assert len(rows["rejects"]) >= 4 and set(column(rows["rejects"], "reason")) == {"no face"}


@pytest.mark.parametrize("faces", [0, 1])
def test_too_few_faces_reject_the_clip(tmp_path, models, faces):
    with pytest.raises(ClipError, match=f"no face: {faces} of 8 crops"):
        extract(encode(tmp_path / "a.mp4", [*singer()[0][:faces], *[BLANK] * 12]), job(models=models))


@pytest.mark.parametrize("side", [0, 1])
def test_a_position_picks_the_singer(tmp_path, models, side):
    pairs = zip(singer(0)[0][:10], singer(1)[0], strict=False)
    path = encode(tmp_path / "a.mp4", [np.hstack(pair) for pair in pairs])
    crops = extract(path, job(models=models), face_x=160 + 320 * side, face_y=160)["frames"]
    assert (centres(crops)[:, 0] // 320).tolist() == [side] * 8


@pytest.mark.integration
@pytest.mark.parametrize("fade", [0, 3])
def test_a_painted_face_is_followed_by_its_appearance(tmp_path, fade):
    images, keypoints = singer(JING)
    moved = [np.roll(np.hstack([image, BLANK]), 3 * index, axis=1) for index, image in enumerate(images)]
    keypoints = keypoints + np.outer(np.arange(50), [3, 0])[:, None]
    path = encode(tmp_path / "a.mp4", [image * (index >= fade) for index, image in enumerate(moved)])
    rows = extract(path, job(windows=True), **position(keypoints[0]))
    assert np.isnan(column(rows["frames"], "confidence")).sum() >= 4
    assert len(rows["frames"]) == 8 and errors(rows["frames"], keypoints).max() < 0.25
    assert rows["motion"][0]["mask"].sum() == 40


def test_template_matching_stops_when_the_face_leaves(tmp_path):
    images, keypoints = singer(JING)
    path = encode(tmp_path / "a.mp4", [*images[:25], *[np.roll(images[0], 160, axis=1)[:, 120:200].repeat(4, 1)] * 25])
    assert max(column(extract(path, **position(keypoints[0]))["frames"], "frame_index")) < 25


@pytest.mark.parametrize(
    ("reason", "change", "shift", "settings"),
    [
        ("face too small", lambda image: image, 0, {"min_size": 250}),
        ("face cut off", lambda image: image[:, 160:], -160, {}),
        ("too dark or flat", lambda image: image // 40, 0, {}),
        ("too blurred", lambda image: cv2.GaussianBlur(image, (0, 0), 5), 0, {"min_sharpness": 10.0}),
    ],
)
def test_quality_rejects(tmp_path, reason, change, shift, settings):
    images, keypoints = singer()
    Image.fromarray(change(images[0])).save(tmp_path / "a.bmp")
    write_keypoints(tmp_path / "a.csv", {0: keypoints[0] + [shift, 0]})
    with pytest.raises(ClipError, match=reason):
        extract(tmp_path / "a.bmp", job(**settings), keypoints="a.csv")


@pytest.mark.parametrize("row", ["0,1,2", "0" + ",x" * 10, "inf" + ",1" * 10])
def test_a_broken_keypoint_file_rejects_its_clip(tmp_path, row):
    (tmp_path / "a.csv").write_text(f"{','.join(COLUMNS)}\n{row}")
    with pytest.raises(ClipError, match=r"unreadable keypoints: a\.csv"):
        extract(encode(tmp_path / "a.mp4", [BLANK]), keypoints="a.csv")


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 2)])
def test_degenerate_pictures_have_no_face(tmp_path, models, shape):
    Image.new("RGB", shape).save(tmp_path / "a.png")
    with pytest.raises(ClipError, match="no face"):
        extract(tmp_path / "a.png", job(models=models))


@pytest.mark.parametrize("degrees", [70, 90, 180, 270])
def test_a_rotated_face_gives_an_upright_crop(tmp_path, shared, degrees):
    images = [np.pad(image, [(64, 64), (64, 64), (0, 0)]) for image in all_frames(shared / "cases/clean.mp4")[:24:6]]
    matrix = cv2.getRotationMatrix2D((192, 192), degrees, 1)
    rotated = [cv2.warpAffine(image, matrix, (384, 384)) for image in images]
    work = job(models=shared / "face-models")
    expected, crops = (extract(encode(tmp_path / "a.mp4", frames), work)["frames"] for frames in (images, rotated))
    assert difference(*([from_bytes(crop["image"]) for crop in each] for each in (expected, crops))) < 12


@pytest.mark.integration
def test_a_person_who_fades_in_from_black_stays_the_same_person(shared):
    tracker = DetectingTracker(job(models=shared / "face-models").faces.finder(), None).for_every_frame()
    fading_in = all_frames(shared / "cases/titles.mp4")[40:80]
    assert fading_in[0].mean() < fading_in[-1].mean() / 5
    assert all(isinstance(tracker.follow(0, image), Face) for image in fading_in)
