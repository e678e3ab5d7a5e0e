"""Editing the people of a cut manifest."""

import pytest

from operadata.common.errors import InputError
from operadata.cutting.appearances import Appearance, editing, people_file, read_appearances
from operadata.cutting.people import assign, list_people, reject
from operadata.layouts import read_layout

ROWS = [
    Appearance("=gala.mp4", 0.0, 4.5, 300, 200, 90, "person-001", "moving", "", "a" * 64),
    Appearance("=gala.mp4", 0.0, 4.5, 900, 200, 90, "person-002", "in sync", "", "a" * 64),
    Appearance("京剧.mp4", 61.24, 64.0, 1210, 320, 120, "person-001", "in sync", "", "b" * 64),
]
IDS = [row.clip_id for row in ROWS]


@pytest.fixture
def manifest(tmp_path):
    for row in ROWS:
        (tmp_path / row.path).touch()
    with editing(tmp_path / "clips.csv") as appearances:
        appearances += ROWS
    return tmp_path / "clips.csv"


def listed(manifest):
    listing = read_layout("manifest", manifest.parent)
    assert not listing.notes and not any(clip.problem for clip in listing.clips)
    return {clip.clip_id: clip.identity for clip in listing.clips}


def test_naming_merging_splitting_and_rejecting_reach_the_manifest(manifest):
    assert read_appearances(manifest) == ROWS
    assert [person.appearances for person in list_people(manifest)] == [[ROWS[2], ROWS[0]], [ROWS[1]]]
    assert assign(manifest, IDS[2:], None) == "person-003"
    assign(manifest, IDS[:1], " Mei,  Lanfang ")
    assert assign(manifest, IDS[1:2], "mei, lanfang") == "Mei, Lanfang"
    reject(manifest, IDS[2:])
    assert listed(manifest) == dict.fromkeys(IDS[:2], "Mei, Lanfang")
    assert [person.rejected for person in list_people(manifest)] == [False, True]
    reject(manifest, IDS[2:], rejected=False)
    assert listed(manifest)[IDS[2]] == "person-003"


@pytest.mark.parametrize("name", ["", "=1+1", "N/A", "a\0b", "x" * 101, "#REF!"])
def test_a_name_that_a_manifest_would_misread_is_refused(manifest, name):
    with pytest.raises(InputError, match="The name"):
        assign(manifest, IDS, name)
    assert read_appearances(manifest) == ROWS


def test_the_people_file_can_be_edited_in_a_spreadsheet(manifest):
    file = people_file(manifest)
    text = file.read_text().replace(",", ";").replace("4.5", "4,5").replace("person-002", "梅")
    file.write_text(text, "utf-8-sig", newline="\r\n")
    reject(manifest, IDS[:1])
    assert listed(manifest) == {IDS[1]: "梅", IDS[2]: "person-001"}
    file.write_text(file.read_text().replace("61.24", "1:01"))
    with pytest.raises(InputError, match=r"people\.csv, line 4: start_s '1:01' is not a number"):
        list_people(manifest)


def test_a_manifest_edited_by_hand_is_never_overwritten(manifest):
    manifest.write_text(edited := manifest.read_text().replace("person-002", "mei"))
    with pytest.raises(InputError, match="has been edited since"):
        reject(manifest, IDS)
    assert manifest.read_text() == edited


def test_an_unknown_passage_changes_nothing(manifest):
    with pytest.raises(InputError, match=r"not listed.*other\.mp4"):
        reject(manifest, [IDS[0], "other.mp4"])
    assert read_appearances(manifest) == ROWS
