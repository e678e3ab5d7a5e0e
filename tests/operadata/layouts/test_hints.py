"""Footage that shows a sign of holding fakes is never listed as all real."""

import pytest

from operadata.clips import FAKE, REAL
from operadata.common.errors import InputError
from operadata.layouts import detect_layout, loose_clips, read_layout
from tests.operadata.layouts import trees
from tests.operadata.layouts.trees import put, put_text, put_workbook


def labels(root):
    return [clip.label for clip in read_layout(detect_layout(root), root).clips]


@pytest.mark.parametrize("name", sorted(trees.BUILDERS.keys() - {"ffhq"}))
def test_no_subfolder_of_a_dataset_turns_its_fakes_real(tmp_path, name):
    root = trees.BUILDERS[name](tmp_path / "download")
    fakes = [root / clip.path for clip in read_layout(name, root).clips if clip.label == FAKE]
    folders = {folder for fake in fakes for folder in (fake, *fake.parents) if folder.is_relative_to(root)}
    assert fakes
    for folder in filter(lambda path: path.is_dir(), folders):
        try:
            found = labels(folder)
        except InputError:
            continue
        assert FAKE in found, folder


@pytest.mark.parametrize(
    "names",
    [
        *(
            ["mei/a.mp4", f"{folder}/a.mp4"]
            for folder in ("train/fake", "1_fake", "mei/wav2lip", "伪造视频", "method_A")
        ),
        ["mei/a.mp4", "mei/a_fake.mp4"],
        ["id0_id1_0000.mp4"],
        ["000_003.mp4", "003_000.mp4"],
        ["original/a.mp4", "ours/a.mp4"],
        ["mei/real.mp4", "mei/ours.mp4"],
        ["0/a.mp4", "1/a.mp4"],
        ["real/a.mp4", "ours/a.mp4"],
        ["real/mei/a.mp4", "real/mei/fake/a.mp4"],
    ],
)
def test_suspicious_names_are_refused(tmp_path, names):
    with pytest.raises(InputError, match="list it in a manifest"):
        labels(put(tmp_path / "set", names))


@pytest.mark.parametrize("place", ["wav2lip_output", "Deepfakes/c23/videos", "fake/ours/mei", "Celeb-synthesis"])
def test_a_suspicious_location_is_refused(tmp_path, place):
    root = put(tmp_path / place, ["a.mp4"])
    for read in (labels, lambda root: loose_clips([root / "a.mp4"])):
        with pytest.raises(InputError, match="cannot be read as all real"):
            read(root)


@pytest.mark.parametrize(
    ("table", "text"),
    [
        ("set/list.csv", "take;verdict\nmei/a.mp4;real\nmei/b.mp4;FAKE"),
        ("set/mei/list.tsv", "take\tsinger\tis_fake\nb\tmei\tTRUE"),
        ("set/list.txt", "mei/a.mp4 0\nmei/b.mp4 1"),
        ("set/meta.json", '{"mei/b.mp4": {"label": "FAKE"}}'),
        ("set/meta.json", '{"mei/b.mp4": 1}'),
        ("set/meta.jsonl", '{"file": "a.mp4", "label": 0}\n{"file": "b.mp4", "label": 1}'),
        ("labels.csv", "path,label\nset/mei/b.mp4,fake"),
    ],
)
def test_footage_that_a_table_marks_as_fake_is_refused(tmp_path, table, text):
    put_text(tmp_path / table, text)
    with pytest.raises(InputError, match=f"{table} marks"):
        labels(put(tmp_path / "set", ["mei/a.mp4", "mei/b.mp4"]))


def test_a_table_with_other_headings_is_read_where_it_can_be(tmp_path):
    root = put(tmp_path / "set", ["mei/a.mp4", "mei/b.mp4"])
    table = put_text(root / "list.csv", "file,label\nmei/a.mp4,real\nmei/b.mp4,fake")
    assert labels(root) == [REAL, FAKE]
    with pytest.raises(InputError, match=r"list\.csv marks"):
        read_layout("folders", root)
    table.unlink()
    put_workbook(root / "list.xlsx", [["take", "verdict"], ["mei/b.mp4", "fake"]])
    with pytest.raises(InputError, match=r"list\.xlsx marks"):
        labels(root)
    (root / "list.xlsx").rename(root / "list.xls")
    with pytest.raises(InputError, match=r"Save it as \.xlsx"):
        labels(root)


def test_a_table_may_agree_with_the_label_folders_but_not_contradict_them(tmp_path):
    root = put(tmp_path / "set", ["real/a.mp4", "fake/a.mp4"])
    put_text(root / "list.csv", "take,verdict\nreal/a.mp4,real\nfake/a.mp4,fake")
    assert labels(root) == [FAKE, REAL]
    put_text(root / "list.csv", "take,verdict\nreal/a.mp4,fake")
    with pytest.raises(InputError, match="contradicts the folder real/"):
        labels(root)


def test_ordinary_footage_is_accepted(tmp_path):
    root = put(tmp_path / "deepfakes/opera", ["001/001_001.mp4", "001/001_002.mp4", "Fakeye/Montreal.mp4"])
    put_text(root / "README.txt", "Footage for a deepfake study.\nIt holds no fake clips.")
    put_text(root / "takes.csv", "take,year,act\n001/001_001.mp4,1956,1")
    put_text(root.parent / "other.csv", "path,label\nother/001/001_001.mp4,fake")
    put_text(root.parent / "budget.xls", "")
    assert labels(root) == [REAL] * 3
