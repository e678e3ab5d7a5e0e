import os
import shutil

import pytest

from operadata.clips import FAKE, REAL, Clip
from operadata.common.errors import InputError
from operadata.layouts import detect_layout, loose_clips, read_layout
from operadata.layouts.availability import UnreachableError
from tests.operadata.layouts import trees
from tests.operadata.layouts.trees import put, put_text


def by_id(root):
    return {clip.clip_id: clip for clip in read_layout("folders", root).clips}


def test_top_folders_are_identities(tmp_path):
    put(tmp_path, ["梅 兰芳/贵妃 醉酒.MP4", "Fakeye/1956/b.mpg", "c.jpg", "Fakeye/notes.txt"])
    put(tmp_path, [".DS_Store", "Fakeye/._b.mp4", "__MACOSX/x/a.mp4"])
    listing = read_layout(detect_layout(tmp_path), tmp_path)
    people = [("Fakeye/1956/b.mpg", "Fakeye"), ("c.jpg", ""), ("梅 兰芳/贵妃 醉酒.MP4", "梅 兰芳")]
    assert listing.clips == [Clip(path, path, REAL, person) for path, person in people]
    assert listing.notes == ["Files skipped because they are not videos or images: 1 (Fakeye/notes.txt)."]


def test_fakes_find_their_sources(tmp_path):
    put(trees.folders(tmp_path), ["real/li/1/a.mp4", "real/li/2/a.mp4", "fake/swap/li/2/a.avi", "fake/swap/li/a.mp4"])
    put(tmp_path, ["fake/swap/MEI/a.mp4"])
    assert [(clip.method, clip.identity, clip.source) for clip in by_id(tmp_path).values() if clip.label == FAKE] == [
        ("swap", "mei", "real/mei/a.mp4"),
        ("swap", "cheng", ""),
        ("swap", "li", "real/li/2/a.mp4"),
        ("swap", "li", ""),
        ("wav2lip", "mei", "real/mei/a.mp4"),
    ]


def test_two_flat_label_folders_are_labels_and_not_people(tmp_path):
    listing = read_layout("folders", put(tmp_path, ["Real/a.mp4", "Fakes/b.mp4"]))
    assert [(clip.label, clip.identity, clip.problem) for clip in listing.clips] == [(FAKE, "", ""), (REAL, "", "")]
    assert "no method or no person" in listing.notes[0]


def test_misplaced_footage_is_rejected(tmp_path):
    misplaced = {"extra/a.mp4", "demo.mp4", "fake/swap/a.mp4"}
    clips = by_id(put(trees.folders(tmp_path), [*misplaced, "fake/mei/a.mp4"]))
    assert {path for path, clip in clips.items() if clip.problem} == misplaced
    assert (clips["fake/mei/a.mp4"].identity, clips["fake/mei/a.mp4"].method) == ("mei", "")


def test_split_folders_are_not_read_as_people(tmp_path):
    with pytest.raises(InputError, match="seem to be splits"):
        by_id(put(tmp_path, ["train/mei/a.mp4", "test/li/a.mp4"]))


def test_files_are_listed_by_their_content(shared, tmp_path):
    names = {"AVSEQ01.DAT": "AVSEQ01.DAT", "photo.avif": "photo.avif", "photo.heic": "photo.heic", "x": "clean.mp4"}
    for name, case in names.items():
        shutil.copy(shared / "cases" / case, tmp_path / name)
    put_text(tmp_path / "INFO.DAT", "not footage")
    assert list(by_id(tmp_path)) == [clip.path for clip in loose_clips([tmp_path])[1].clips] == sorted(names)
    with pytest.raises(InputError, match="is not a folder"):
        read_layout(detect_layout(tmp_path / "AVSEQ01.DAT"), tmp_path / "AVSEQ01.DAT")


def test_links_are_followed_without_looping(tmp_path):
    put(tmp_path, ["set/mei/a.mp4", "disk/li/b.mp4"])
    links = {"set/li": "disk/li", "disk/li/back": "set", "set/mei/up": "."}
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    problems = {path: clip.problem for path, clip in by_id(tmp_path / "set").items()}
    assert problems == {"li/b.mp4": "", "mei/a.mp4": ""}


@pytest.mark.parametrize("target", ["unmounted", "set/mei/link"])
def test_a_broken_link_is_an_error(tmp_path, target):
    (put(tmp_path, ["set/mei/a.mp4"]) / "set/mei/link").symlink_to(tmp_path / target)
    with pytest.raises(UnreachableError, match="set/mei/link"):
        by_id(tmp_path / "set")


def test_a_name_that_is_not_utf8_is_rejected_with_an_escaped_name(tmp_path):
    try:
        put(tmp_path, ["mei/a.mp4", os.fsdecode("梅兰芳/a.mp4".encode("gbk"))])
    except OSError:
        pytest.skip("this file system allows only UTF-8 names")
    (clip,) = (clip for clip in by_id(tmp_path).values() if clip.problem)
    assert clip.problem == "file name is not UTF-8"
    assert (clip.clip_id + clip.identity).encode().endswith(b"/a.mp4")


def test_loose_clips(tmp_path):
    put(tmp_path, ["x/one/a.mp4", "x/one/b.mp4", "x/two/deep/c.png", "x/two/d.txt"])
    root, listing = loose_clips([tmp_path / "x/two", tmp_path / "x/one/a.mp4", tmp_path / "x/two/deep/c.png"])
    assert root == tmp_path / "x"
    assert listing.clips == [Clip(path, path, REAL) for path in ("one/a.mp4", "two/deep/c.png")]
    assert "two/d.txt" in listing.notes[0]
    assert loose_clips([tmp_path / "x/one/a.mp4"])[0] == tmp_path / "x/one"
    for name, message in [("x/two/d.txt", "no videos or images"), ("gone.mp4", "does not exist")]:
        with pytest.raises(InputError, match=f"{name}.* {message}"):
            loose_clips([tmp_path / name])
