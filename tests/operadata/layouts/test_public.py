import shutil
from dataclasses import replace

import pytest

from operadata.clips import FAKE, REAL, Clip
from operadata.common.errors import InputError
from operadata.layouts import detect_layout, read_layout
from tests.operadata.layouts import trees
from tests.operadata.layouts.trees import put, put_text


def read(name, root, **options):
    listing = read_layout(name, root, options)
    return {clip.clip_id: clip for clip in listing.clips}, " ".join(listing.notes)


def fields(clips, *names):
    return [tuple(getattr(clip, name) for name in names) for clip in clips.values()]


def test_faceforensics(tmp_path):
    clips, notes = read("faceforensics", trees.faceforensics(tmp_path))
    real = "original_sequences/youtube/c23/videos/000.mp4"
    assert clips[real] == Clip(real, real, REAL, "000", origin="tube000", split="train")
    assert [clip for clip in clips.values() if "000_003" in clip.path] == [
        Clip(path, path, FAKE, "000", method, "003", real, "tube000", "train")
        for method in trees.FF_METHODS
        for path in [f"manipulated_sequences/{method}/c23/videos/000_003.mp4"]
    ]
    assert len(clips) == 30
    assert "Deepfakes/c23 has 6 of 1,000" in notes and "FaceShifter/c23 has 0 of" in notes


def test_faceforensics_qualities(tmp_path):
    def read_quality(**options):
        return {path.split("/")[2] for path in read("faceforensics", tmp_path, **options)[0]}

    trees.faceforensics(tmp_path, quality="c0")
    assert read_quality() == read_quality(quality="raw") == read_quality(quality="c0") == {"c0"}
    trees.faceforensics(tmp_path, quality="c40")
    with pytest.raises(InputError, match=r"nothing with quality=c23\. It has c40, raw"):
        read_quality()
    trees.faceforensics(tmp_path)
    assert (read_quality(), read_quality(quality="c40")) == ({"c23"}, {"c40"})


def test_faceforensics_lists_are_found_and_checked(tmp_path):
    put(trees.faceforensics(tmp_path), ["original_sequences/youtube/c23/videos/000 (copy).mp4"])
    shutil.move(tmp_path / "splits", tmp_path / "dataset/splits")
    clips, _ = read("faceforensics", tmp_path)
    assert [clip.path[-14:] for clip in clips.values() if clip.problem or not clip.split] == ["000 (copy).mp4"]
    for text, message in [('[["000", "002"]]', "000 is in train.json too"), ("<html>", "not valid JSON")]:
        put_text(tmp_path / "dataset/splits/test.json", text)
        with pytest.raises(InputError, match=message):
            read("faceforensics", tmp_path)
    shutil.rmtree(tmp_path / "dataset")
    clips, notes = read("faceforensics", tmp_path)
    assert set(fields(clips, "split", "origin")) == {("", "")}
    assert "Copy train.json, val.json, test.json" in notes and "Copy conversion_dict.json" in notes


def test_dfd_shares_a_download_with_faceforensics(tmp_path):
    trees.dfd(trees.faceforensics(tmp_path))
    clips, notes = read("dfd", tmp_path)
    assert fields(clips, "label", "identity", "donor") == [(FAKE, "01", "02"), (REAL, "01", ""), (REAL, "02", "")]
    assert fields(clips, "source")[0] == ("original_sequences/actors/c23/videos/01__kitchen_pan.mp4",)
    assert "--layout faceforensics" in notes
    clips, notes = read(detect_layout(tmp_path), tmp_path)
    assert len(clips) == 30 and "--layout dfd" in notes


def test_celeb_df(tmp_path):
    put(trees.celeb_df(tmp_path), ["Celeb-synthesis/TalkingFace/SadTalker/id0_0000_speech.mp4"])
    assert fields(read("celeb-df", tmp_path)[0], "label", "identity", "donor", "method", "source", "split") == [
        (REAL, "id0", "", "", "", "train"),
        (REAL, "id1", "", "", "", "train"),
        (FAKE, "id0", "", "SadTalker", "Celeb-real/id0_0000.mp4", "train"),
        (FAKE, "id0", "id1", "Celeb-synthesis", "Celeb-real/id0_0000.mp4", "train"),
        (FAKE, "id1", "id0", "Celeb-synthesis", "Celeb-real/id1_0002.mp4", "test"),
        (REAL, "", "", "", "", "test"),
    ]


def test_celeb_df_with_a_flipped_or_absent_list(tmp_path):
    file = put_text(trees.celeb_df(tmp_path) / "List_of_testing_videos.txt", "0 YouTube-real/00170.mp4")
    with pytest.raises(InputError, match=r"line 1.* 1 means real"):
        read("celeb-df", tmp_path)
    file.unlink()
    clips, notes = read("celeb-df", tmp_path)
    assert set(fields(clips, "split")) == {("",)} and "no official split" in notes


def test_deeperforensics_takes_its_real_class_from_a_link(tmp_path):
    root = trees.deeperforensics(tmp_path / "deeper", reals=False)
    clips, notes = read("deeperforensics", root)
    assert fields(clips, "label", "method") == [(FAKE, "end_to_end")] * 3 and "no real clips" in notes
    (root / "original_sequences").symlink_to(trees.faceforensics(tmp_path / "ff") / "original_sequences")
    clips, notes = read("deeperforensics", root, variant="end_to_end_level_3")
    fake = clips["manipulated_videos/end_to_end_level_3/002_W006.mp4"]
    assert (fake.identity, fake.donor, fake.split, clips[fake.source].split) == ("002", "W006", "test", "test")
    assert "distortion gives the label away" in notes


def test_wilddeepfake_is_the_same_packed_and_unpacked(tmp_path):
    packed, _ = read("wilddeepfake", trees.wilddeepfake(tmp_path / "a"))
    assert packed["fake_test/1/fake/7"] == Clip(
        "fake_test/1/fake/7",
        "fake_test/1.tar.gz",
        FAKE,
        origin="fake_test/1",
        split="test",
        member="1/fake/7",
        cropped=True,
    )
    root = trees.wilddeepfake(trees.wilddeepfake(tmp_path / "b"), packed=False)
    (root / "real_train").rename(root / "real train")
    unpacked, notes = read("wilddeepfake", root)
    assert unpacked["real_train/1/real/0"].path == "real train/1/real/0" and "unpacked already" in notes
    same = ("clip_id", "label", "origin", "split")
    assert fields(packed, *same) == fields(unpacked, *same) and len(packed) == 8


def test_ffhq(tmp_path):
    put(trees.ffhq(tmp_path), ["thumbnails128x128/00000/00001.png"])
    first, second = "https://example.org/a", "https://example.org/b"
    clips, notes = read("ffhq", tmp_path)
    assert fields(clips, "label", "origin", "split") == [(REAL, first, "train")] * 2 + [(REAL, second, "val")]
    assert "3 of 70,000" in notes
    assert fields(read("ffhq", tmp_path, size="128")[0], "origin") == [(first,)]
    assert detect_layout(tmp_path / "images1024x1024") == "ffhq"
    file = tmp_path / "ffhq-dataset-v2.json"
    file.write_text(file.read_text().partition('"60000"')[0])
    with pytest.raises(InputError, match="Download it again"):
        read("ffhq", tmp_path)


@pytest.mark.parametrize("packed", [False, True])
def test_forgerynet(tmp_path, packed):
    clips, notes = read(detect_layout(trees.forgerynet(tmp_path, packed=packed)), tmp_path)
    assert fields(clips, "clip_id", "label", "method", "origin", "split", "problem") == [
        ("train/video/1/bb/fake.mp4", FAKE, "DeepFakes", "train/1/bb", "train", ""),
        ("train/video/1/cc/mixed.mp4", FAKE, "DeepFakes", "train/1/cc", "train", "only partly fake"),
        ("train/video/16/aa/real.mp4", REAL, "", "train/16/aa", "train", ""),
    ]
    assert "some of their frames are real" in notes
    stills = [f"Training/image/train_release/{name}/frame1.jpg" for name in ("17/dd", "2/ee")]
    places = [("Training.tar", still) if packed else (still, "") for still in stills]
    clips, _ = read("forgerynet", tmp_path, media="image")
    assert fields(clips, "path", "member") == places and fields(clips, "method") == [("",), ("StyleGAN2",)]


def test_forgerynet_keeps_the_same_tenth_of_a_partial_download(tmp_path):
    names = [f"17/{number // 20}/frame{number}.jpg" for number in range(600)]
    put_text(tmp_path / "Training/image_list.txt", "".join(f"{name} 0 0 0\n" for name in names))

    def kept(downloaded):
        trees.put(tmp_path / "Training/image/train_release", downloaded)
        clips, notes = read("forgerynet", tmp_path, one_in="10")
        assert "One image in 10 is kept" in notes
        return {clip_id.removeprefix("train/image/") for clip_id in clips}

    partial, whole = kept(names[1::2]), kept(names)
    assert 45 <= len(whole) <= 75 and partial == whole & set(names[1::2])


def test_forgerynet_lists_that_differ_from_the_footage(tmp_path):
    file = trees.forgerynet(tmp_path) / "Training/video_list.txt"
    put_text(file, "1 1/bb/fake.mp4 30 60 1 1 1 3\n1 16/aa/real.mp4 0 9 0 0 0 0\n1 ../../x.mp4 0 9 0 0 0 0")
    clips, notes = read("forgerynet", tmp_path)
    assert fields(clips, "problem") == [("only partly fake",), ("",)]
    assert "absent: 1 (../../x.mp4)" in notes and "have no label: 1 (1/cc/mixed.mp4)" in notes
    put_text(file, "2 1/bb/fake.mp4 0 60 1 1 1 3")
    with pytest.raises(InputError, match=r"video_list\.txt, line 1"):
        read("forgerynet", tmp_path)


def test_fakeavceleb(tmp_path):
    clips, _ = read("fakeavceleb", trees.fakeavceleb(tmp_path))
    real = "RealVideo-RealAudio/Asian (East)/men/id00076/00109.mp4"
    assert fields(clips, "label", "identity", "method", "donor", "source", "problem") == [
        (FAKE, "id00076", "fsgan-wav2lip", "id00166", real, ""),
        (FAKE, "id00076", "wav2lip", "", real, ""),
        (FAKE, "id00076", "", "", "", "only the voice is fake"),
        (REAL, "id00076", "", "", "", ""),
    ]
    for option, expected in {"fake": (FAKE, "rtvc", ""), "real": (REAL, "", "")}.items():
        assert fields(read("fakeavceleb", tmp_path, category_b=option)[0], "label", "method", "problem")[2] == expected


def test_the_flat_reupload_of_faceforensics(tmp_path):
    names = ["original/000.mp4", "Deepfakes/000_003.mp4", "FaceShifter/000_003.mp4"]
    root = put(tmp_path / "FaceForensics++_C23", [*names, "DeepFakeDetection/01_02__kitchen_pan__YVGY8LOK.mp4"])
    put_text(root / "csv/original.csv", "File Path,Label\noriginal/000.mp4,REAL")
    clips, notes = read(detect_layout(root), root)
    assert fields(clips, "label", "identity", "method", "donor", "source") == [
        (FAKE, "000", "Deepfakes", "003", "original/000.mp4"),
        (FAKE, "000", "FaceShifter", "003", "original/000.mp4"),
        (REAL, "000", "", "", ""),
    ]
    assert "--layout dfd" in notes
    assert fields(read("dfd", root)[0], "label", "identity") == [(FAKE, "01")]
    with pytest.raises(InputError, match="nothing with quality=c40"):
        read("faceforensics", root, quality="c40")


def test_dfdc_preview(tmp_path):
    clips, _ = read("dfdc-preview", trees.dfdc_preview(tmp_path))
    assert fields(clips, "label", "identity", "method", "donor", "source", "split") == [
        (FAKE, "1003254", "method_A", "1255229", "original_videos/1003254/1003254_A_001.mp4", "train"),
        (FAKE, "2090100", "method_B", "2005778", "original_videos/2090100/2090100_C_002.mp4", "test"),
        (REAL, "1003254", "", "", "", "train"),
        (REAL, "2090100", "", "", "", "test"),
    ]
    put_text(tmp_path / "dataset.json", '{"method_A/a.mp4": {"label": "real"}}')
    with pytest.raises(InputError, match="contradicts its folder"):
        read("dfdc-preview", tmp_path)


def test_dfdc(tmp_path):
    shutil.copytree(trees.dfdc(tmp_path) / "dfdc_train_part_0", tmp_path / "a_train_sample_videos")
    clips, notes = read("dfdc", put(tmp_path, ["test_videos/dddddddddd.mp4"]))
    assert fields(clips, "label", "source", "origin", "split") == [
        (REAL, "", "aaaaaaaaaa", "train"),
        (FAKE, "dfdc_train_part_0/aaaaaaaaaa.mp4", "aaaaaaaaaa", "train"),
        (FAKE, "", "cccccccccc", "test"),
    ]
    assert "their label: 1" in notes and "has them too: 2" in notes and "1 of 50" in notes
    assert len(read("dfdc", tmp_path / "dfdc_train_part_0")[0]) == 2
    assert detect_layout(tmp_path / "test") == "dfdc"


@pytest.mark.parametrize("name", ["faceforensics", "dfd", "celeb-df", "deeperforensics", "dfdc", "dfdc-preview"])
def test_deepfakebench_crops_are_named_as_the_videos_are(tmp_path, name):
    videos, _ = read(name, trees.BUILDERS[name](tmp_path / "videos"))
    root = trees.BUILDERS[name](tmp_path / "crops", trees.as_crops())
    crops, _ = read(detect_layout(root), root)

    def without_paths(clips):
        return [
            replace(clip, clip_id="", path="", source=clip.source in clips, cropped=True) for clip in clips.values()
        ]

    assert without_paths(crops) == without_paths(videos)
    assert all(clip.cropped and (root / clip.path / "009.png").exists() for clip in crops.values())


def test_deepfakebench_options(tmp_path):
    trees.dfd(trees.deepfakebench(tmp_path / "ff"), trees.as_crops())
    assert "--option dataset=dfd" in read("deepfakebench", tmp_path / "ff")[1]
    assert len(read("deepfakebench", tmp_path / "ff", dataset="dfd")[0]) == 3
    with pytest.raises(InputError, match="Celeb-DF, which has no option 'quality'"):
        read("deepfakebench", trees.celeb_df(tmp_path / "celeb", trees.as_crops()), quality="c40")
