from datetime import time, timedelta

import pytest

from operadata.clips import FAKE, REAL
from operadata.common.errors import InputError
from operadata.layouts import detect_layout, read_layout, workbooks
from tests.operadata.layouts.trees import put, put_text, put_workbook

HEADER = ["Path", "Label", "Identity", "Start (s)", "End (s)"]


def read(root, rows, edit=lambda sheet: None):
    put_workbook(put(root, ["a.mp4", "b.mp4", "~$clips.xlsx"]) / "clips.xlsx", rows, edit)
    return read_layout(detect_layout(root), root).clips


def test_cells_are_read_as_the_sheet_shows_them(tmp_path):
    def edit(sheet):
        for cell, number_format in {"C3": "000", "D3": "h:mm", "E3": "[h]:mm", "E5": "mm:ss"}.items():
            sheet[cell].number_format = number_format
        sheet.merge_cells("C3:C5")
        sheet.parent.create_sheet("Notes", 0).append(["Checked in May"])

    first = ["a.mp4", "real", 7, time(23, 50), timedelta(hours=24, minutes=10)]
    others = [["b.mp4", 1, None, 0.5, 1], ["b.mp4", 1, None, 1.234, time(0, 2)]]
    clips = read(tmp_path, [["Opera clips"], HEADER, first, *others], edit)
    assert [(clip.label, clip.identity, clip.start_s, clip.end_s) for clip in clips] == [
        (REAL, "007", 1430, 1450),
        (FAKE, "007", 0.5, 1),
        (FAKE, "007", 1.234, 120),
    ]


@pytest.mark.parametrize(
    ("row", "edit", "message"),
    [
        (["a.mp4", "real", "=A2"], lambda sheet: None, "line 2: identity .* formula with no saved result"),
        (["a.mp4", "real", "mei", time(12, 30)], lambda sheet: None, "line 2: .* as a spreadsheet saves it"),
        (["a.mp4", "real"], lambda sheet: sheet.parent.copy_worksheet(sheet), "both fit"),
    ],
)
def test_ambiguous_workbooks_are_refused(tmp_path, row, edit, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, [HEADER, row], edit)


def test_a_damaged_or_huge_workbook_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="not a workbook"):
        read_layout("manifest", put_text(tmp_path / "clips.xlsx", "path,label"))
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="unpacks to over"):
        read(tmp_path, [HEADER])
