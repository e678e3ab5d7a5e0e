import subprocess
import sys
from pathlib import Path

import pytest

from operadata.common.errors import InputError
from operadata.layouts import LAYOUTS, dataset_root, detect_layout, read_layout
from tests.operadata.layouts import trees


@pytest.mark.parametrize("name", sorted(LAYOUTS))
def test_every_layout_is_recognised_and_lists_what_is_there(tmp_path, name):
    root = trees.BUILDERS[name](tmp_path)
    assert detect_layout(root) == name
    clips = read_layout(name, root).clips
    ids = [clip.clip_id for clip in clips]
    assert ids == sorted(set(ids))
    assert all((dataset_root(root) / clip.path).exists() for clip in clips)
    assert {clip.source for clip in clips} <= {"", *ids}


@pytest.mark.parametrize("name", sorted(LAYOUTS))
def test_a_wrong_folder_is_named_with_what_was_expected(tmp_path, name):
    with pytest.raises(InputError) as error:
        read_layout(name, trees.put(tmp_path, ["notes/readme.txt"]))
    assert str(tmp_path) in str(error.value)
    assert LAYOUTS[name].expects in str(error.value)


@pytest.mark.parametrize(
    ("name", "path", "options", "message"),
    [
        ("celebdf", "v2", {}, "no layout 'celebdf'. Choose from celeb-df"),
        ("celeb-df", "v2", {"quality": "c23"}, "no option 'quality'"),
        ("faceforensics", "v2", {"quality": "c99"}, "Choose from raw, c0, c23, c40"),
        ("celeb-df", "gone", {}, "does not exist"),
        ("folders", "v2/YouTube-real/00170.mp4", {}, "is not a folder"),
        ("dfdc", "v2", {}, "try --layout celeb-df"),
        ("celeb-df", "", {}, "subfolder v2 looks like Celeb-DF"),
    ],
)
def test_errors_name_the_cause(tmp_path, name, path, options, message):
    trees.celeb_df(tmp_path / "v2")
    with pytest.raises(InputError, match=message):
        read_layout(name, tmp_path / path, options)


def test_the_folder_above_a_download_is_not_taken_for_people(tmp_path):
    trees.ffhq(tmp_path / "download")
    with pytest.raises(InputError, match="subfolder download looks like FFHQ"):
        detect_layout(tmp_path)


def test_only_ffhq_rules_out_face_recognition():
    assert [name for name, layout in LAYOUTS.items() if not layout.match_faces] == ["ffhq"]


def test_the_docs_cover_every_layout_and_option():
    page = (Path(__file__).parents[3] / "docs/layouts.md").read_text(encoding="utf-8")
    assert [
        word for name, layout in LAYOUTS.items() for word in (name, *layout.options) if f"`{word}`" not in page
    ] == []


def test_no_slow_library_is_imported():
    code = (
        "import sys; before = set(sys.modules); import operadata.layouts;"
        "print({name.partition('.')[0] for name in set(sys.modules) - before}"
        " - sys.stdlib_module_names - {'tqdm'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "{'operadata'}"
