import csv
import io
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from operadata.clips import FAKE, REAL, Clip
from operadata.common.errors import InputError
from operadata.layouts import dataset_root, detect_layout, manifest, read_layout, table
from tests.operadata.layouts.trees import put, put_text

CLEAN = "path,label,identity,source,split,start_s\np/a.mp4,real,007,,val,1.5\np/b.mp4,fake,007,p/a.mp4,val,\n"
CLIPS = [
    Clip("p/a.mp4#1.5-", "p/a.mp4", REAL, "007", split="val", start_s=1.5),
    Clip("p/b.mp4", "p/b.mp4", FAKE, "007", source="p/a.mp4#1.5-", split="val"),
]


@pytest.fixture
def read(tmp_path):
    put(tmp_path, ["p/a.mp4", "p/b.mp4", "p/c.mp4"])
    return lambda text: read_layout("manifest", put_text(tmp_path / "clips.csv", text))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Opera clips, 2026,,\n,,,\n\n" + CLEAN + ",,,,,\n\n# the end\n",
        CLEAN.replace("path,label", " Path ,LABEL").replace("start_s", "Start (s)"),
        CLEAN.replace("real", "Real").replace("fake", "FAKE").replace("val", "Validation"),
        CLEAN.replace("real", "0").replace("fake", "1.0").replace("val", "valid"),
        CLEAN.replace("path,", "File name,"),
        CLEAN.replace("p/", ".\\p\\"),
        CLEAN.replace("007", '="007"').replace(",,", ",N/A,"),
        CLEAN.replace("1.5", "0:00:01.5"),
        CLEAN.replace("val,\n", "val\n"),
        CLEAN + "\ufeff" + CLEAN,
        "".join(f"{index},{line}\n" for index, line in zip(["", 0, 1], CLEAN.splitlines(), strict=True)),
    ],
)
def test_common_csv_variants_give_the_same_clips(read, text):
    assert read(text).clips == CLIPS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label\np/a.mp4,true", "line 2: label 'true' is not a label"),
        ("title\npath,label\n\np/a.mp4,", "line 4: 'p/a.mp4' has no label"),
        ("take,label\np/a.mp4,real", "no header with the columns path and label"),
        ("p/b.mp4,fake\npath,label\np/a.mp4,real", "line 1: .* above the header"),
        ("path,label,identiy\np/a.mp4,real,x", "'identiy' looks like identity"),
        ("path,label,start\np/a.mp4,real,1", "'start' looks like start_s"),
        ("path,label,End time\np/a.mp4,real,1", "looks like end_s"),
        ("path,label,Label\np/a.mp4,real,fake", "two columns named label"),
        ("path,label,split\np/a.mp4,real,eval", "split 'eval'"),
        ("path,label\np/a.mp4,real\np/./a.mp4,fake", "line 3: .* label 'fake' here, and another on line 2"),
        ("path,label,split\np/a.mp4,real,train\np/a.mp4,real,test", "line 3: .* split 'test'"),
        ("path,label,start_s,end_s\np/a.mp4,real,,\np/a.mp4,fake,2,3", "line 3: .* overlaps p/a.mp4 on line 2"),
        ("path,label,start_s\np/a.mp4,real,1,5", "line 2: '5' is in a column that has no name"),
        ('path,label,notes\np/a.mp4,real,"open\np/b.mp4,fake,', "line 2: .* quotation mark"),
        ("path;label;start_s\np/a.mp4;real;1,234", "'1,234' could be a decimal or thousands"),
        ("path;label;start_s;end_s\np/a.mp4;real;1,5;1.234", "'1.234' could be"),
        ("path,label,start_s\np/a.mp4,real,-1", "start_s '-1'"),
        ("path,label,start_s\np/a.mp4,real,1:75", "is not a time"),
        ("path,label,start_s,end_s\np/a.mp4,real,1:00,30", "end_s 30 is not after start_s 60"),
        ("path,label,start_s,end_s\np/a.mp4,real,23:50,24:10:00", "1450 for 24 min 10 s"),
        ("path,label,start_s,end_s\np/a.mp4,real,01:30:00,02:10:00", "90 for 1 min 30 s, or 5400 for 1 h 30 min"),
        ("path,label,start_s,end_s\np/a.mp4,real,0:02:03,24:10:00", "as a spreadsheet saves it"),
        ("path,label,start_s,end_s\np/a.mp4,real,0.000011574,0.000034722", "0:00:01 .* fraction of a day"),
        ("path,label,start_s,end_s\np/a.mp4,real,0.520833333,1.006944444", "12:30:00 .* fraction of a day"),
        ("path,label,start_s,end_s\np/b.mp4,real,0,90\np/a.mp4,real,0.001,0.002", "line 3: .* fraction of a day"),
        ("path,label\nreal/a.mp4,1\nfake/a.mp4,0", "line 2: real/a.mp4 .* contradicts its folder"),
        ("path,label\nx/Celeb-synthesis/a.mp4,real", "contradicts its folder"),
        ("path,label\nDeepfakes/000_003.mp4,0", "contradicts its name"),
        ("path,label\np/real.mp4,1", "contradicts its name"),
        ("path;label;face_x;face_y\np/a.mp4;real;1.210;320", "whole pixels, such as 1210"),
        ("path,label,face_x\np/a.mp4,real,100", "both face_x and face_y"),
        ("path,label,face_x,face_y\np/a.mp4,real,0.5,0.4", "in pixels"),
        ("path,label,identity\np/a.mp4,real,1.23E+11", "corrupted by a spreadsheet"),
        ("path,label,method\np/a.mp4,0,wav2lip", "a real clip has the method 'wav2lip'"),
        ("path,label,source\np/a.mp4,fake,p/b.mp4\np/b.mp4,fake,", "line 2: source 'p/b.mp4' is listed as fake"),
        ("path,label,source\np/a.mp4,fake,YouTube", "source 'YouTube' is not a clip"),
        ("path,label,source,end_s\np/a.mp4,real,,1\np/a.mp4,real,,2\np/b.mp4,fake,p/a.mp4,", "Name one: p/a.mp4#0-1"),
        ("path,label\nq/a.mp4,real", "none of the listed files exists"),
        ("path,label\n", "no clips"),
    ],
)
def test_invalid_or_ambiguous_manifests_are_refused(read, text, message):
    with pytest.raises(InputError, match=f"clips.csv.*{message}"):
        read(text)


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_another_encoding_is_refused_and_not_taken_for_plain_folders(tmp_path, encoding):
    put(tmp_path, ["梅兰芳/a.mp4"])
    (tmp_path / "clips.csv").write_bytes("path,label\n梅兰芳/a.mp4,fake".encode(encoding))
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_layout(detect_layout(tmp_path), tmp_path)


def test_passages_and_faces_have_their_own_ids_and_sources_find_them(read):
    clips = read(
        "path;label;identity;source;start_s;end_s;face_x;face_y;face_size\n"
        "p/a.mp4;real;mei;;1:02:03;1:02:10,5;320;240;90\n"
        "p/a.mp4;real;cheng;;1:02:03;1:02:10,5;900;240\n"
        "p/a.mp4;real;mei;;1,250;1.000,5\n"
        "p/b.mp4;fake;cheng;p/a.mp4\n"
        "p/c.mp4;fake;mei;p/a.mp4#1.25-1000.5\n"
    ).clips
    ids = ["p/a.mp4#1.25-1000.5", "p/a.mp4#3723-3730.5@320,240", "p/a.mp4#3723-3730.5@900,240"]
    assert [clip.clip_id for clip in clips[:3]] == ids
    assert (clips[1].start_s, clips[1].end_s, clips[1].face_x, clips[1].face_size) == (3723, 3730.5, 320, 90)
    assert [clip.source for clip in clips[3:]] == [ids[2], ids[0]]


def test_whole_minutes_are_hours_when_other_cells_have_hours(read):
    (clip,) = read("path,label,start_s,end_s\np/a.mp4,real,0:59:30,1:00:00").clips
    assert (clip.start_s, clip.end_s) == (3570, 3600)


def test_labels_that_agree_with_their_paths_are_accepted(read):
    rows = ["p/a.mp4,0,", "fake/real/a.mp4,0,", "fake/b.mp4,0,5", "deepfake_study/c.mp4,0,", "p/not_fake.mp4,real,"]
    assert [clip.label for clip in read("\n".join(["path,label,end_s", *rows])).clips] == [REAL] * 5


def test_linking_sources_takes_work_in_proportion_to_the_passages(read, monkeypatch):
    count, calls = 300, []
    monkeypatch.setattr(manifest, "name_key", lambda name: calls.append(name) or name)
    rows = [f"p/a.mp4,real,,{n},{n + 1}\np/b.mp4,fake,p/a.mp4,{n},{n + 1}" for n in range(count)]
    fakes = read("\n".join(["path,label,source,start_s,end_s", *rows])).clips[count:]
    assert [clip.source for clip in fakes] == [clip.clip_id.replace("p/b", "p/a") for clip in fakes]
    assert count <= len(calls) < 10 * count


def test_adjoining_passages_may_differ_in_label(read):
    clips = read("path,label,start_s,end_s\np/a.mp4,real,0,5\np/a.mp4,fake,5,9").clips
    assert [clip.label for clip in clips] == [REAL, FAKE]


def test_paths_are_made_relative_even_through_a_linked_folder(tmp_path):
    put(tmp_path, ["disk/footage/a.mp4", "disk/footage/b.mp4", "disk/lists/Jose\u0301.mp4"])
    rows = f"path,label\n{tmp_path}/disk/footage/a.mp4,real\n../footage/b.mp4,real\n../lists/Jos\u00e9.mp4,real"
    put_text(tmp_path / "disk/lists/clips.csv", rows)
    (tmp_path / "link").symlink_to(tmp_path / "disk/lists")
    path = tmp_path / "link/clips.csv"
    clips = read_layout("manifest", path).clips
    assert [clip.path for clip in clips[:2]] == ["../footage/a.mp4", "../footage/b.mp4"]
    assert all((dataset_root(path) / clip.path).exists() and not clip.problem for clip in clips)


def test_ignored_columns_and_rows_get_a_note(read):
    listing = read("path,label,stage,keypoints\np/a.mp4,1,x\np/a.mp4,1,x\np/b.mp4,0,,k.csv\ngone.mp4,0")
    assert [clip.problem for clip in listing.clips] == ["file missing", "", "keypoints file missing"]
    for words in ("skipped: 1 (stage)", "no identity column", "merged: 1 (line 3)", "1 is read as fake"):
        assert words in " ".join(listing.notes)


def test_spellings_of_one_name_are_merged(read):
    listing = read("path,label,identity,donor\np/a.mp4,real,José\np/b.mp4,real,José\np/c.mp4,fake,JOSE\u0301,ｊosé")
    assert {(clip.identity, clip.donor) for clip in listing.clips} == {("José", "")}
    assert "one person" in listing.notes[0]


def test_the_row_limit(read, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 2)
    assert len(read(CLEAN).clips) == 2
    with pytest.raises(InputError, match="over 2 rows"):
        read(CLEAN + "p/c.mp4,real")


def test_a_folder_with_one_manifest_is_read_through_it(read, tmp_path):
    read(CLEAN)
    put_text(tmp_path / "keypoints.csv", "frame,x,y\n0,1,2")
    assert read_layout(detect_layout(tmp_path), tmp_path).clips == CLIPS
    put_text(tmp_path / "more.csv", CLEAN)
    with pytest.raises(InputError, match=r"several manifests \(clips.csv, more.csv\)"):
        read_layout(detect_layout(tmp_path), tmp_path)


@pytest.mark.integration
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    rows=st.lists(
        st.tuples(st.from_regex(r'[07梅é][a7 ,;"梅]{0,4}[a0兰]', fullmatch=True), st.booleans(), st.integers(0, 10**6)),
        min_size=1,
        max_size=5,
        unique_by=lambda row: row[0].replace(" ", ""),
    ),
    order=st.permutations(range(4)),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    newline=st.sampled_from(["\n", "\r\n"]),
    lead=st.sampled_from(["", "\ufeff", "Clips; all, 2026\n\n"]),
    point=st.sampled_from(".,"),
)
def test_rows_round_trip_in_any_csv_dialect(rows, order, separator, quoting, newline, lead, point):
    lines = [["Path", "label", "identity", "start_s"]] + [
        [f"{name}.mp4", "FAKE" if fake else "real", name, f"{start // 100}{point}{start % 100:02}"]
        for name, fake, start in rows
    ]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=newline)
    writer.writerows([line[column] for column in order] for line in lines)
    with tempfile.TemporaryDirectory() as scratch:
        root = put(Path(scratch), [line[0] for line in lines[1:]])
        clips = read_layout("manifest", put_text(root / "clips.csv", lead + text.getvalue())).clips
    found = sorted((clip.path, clip.identity, clip.label, clip.start_s, clip.problem) for clip in clips)
    assert found == sorted((f"{name}.mp4", name, int(fake), start / 100, "") for name, fake, start in rows)


def test_the_talking_heads(shared):
    folder = shared / "data/talking-heads"
    clips = read_layout(detect_layout(folder), folder).clips
    assert Counter(clip.method for clip in clips) == {"": 10, "wav2lip": 10, "makeittalk": 10}
    assert all(clip.source == f"{clip.identity}/real.mp4" for clip in clips if clip.label == FAKE)
