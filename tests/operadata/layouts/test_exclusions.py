import pytest

from operadata.common.errors import InputError
from operadata.layouts.exclusions import Exclusions, read_exclusions

KNOWN = {"梅/a.mp4", "bo/take1.mp4", "-x.mp4", "007"}
HEADER = "clip_id,frame_index,reason\n"


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "opera.csv").write_bytes(text.encode(encoding))
    return read_exclusions(tmp_path / "opera.csv", KNOWN)


def test_no_file_and_no_rows_exclude_nothing(tmp_path):
    assert (
        read_exclusions(tmp_path / "absent.csv", KNOWN) == read(tmp_path, "") == read(tmp_path, HEADER) == Exclusions()
    )


def test_a_file_saved_by_a_spreadsheet(tmp_path):
    text = (
        "Clip ID;Frame index;Reason\r\n梅\\a.mp4;;blurred, dark\r\n;;\r\n'-x.mp4;0;hand\r\n007;12.0;\r\n007;3;fan\r\n"
    )
    assert read(tmp_path, text, "utf-8-sig") == Exclusions(
        {"梅/a.mp4": "blurred, dark"}, {"-x.mp4": {0: "hand"}, "007": {12: "no reason given", 3: "fan"}}
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "007,,\nbo/take_1.mp4,,", "line 3: .*Did you mean 'bo/take1.mp4'"),
        (HEADER + "007,-1,", "line 2: frame_index '-1'"),
        (HEADER + "007,3-9,", "line 2: frame_index '3-9'"),
        (HEADER + "007,99999999999,", "line 2: frame_index"),
        (HEADER + ",3,", "line 2: clip_id is empty"),
        ("clip_id,frame\n007,3", "line 1: there is a column 'frame' but no frame_index"),
        ("007,3,hand", "no header"),
    ],
)
def test_errors_give_the_line_number(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"opera\.csv.*{message}"):
        read(tmp_path, text)
