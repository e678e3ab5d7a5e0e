import pandas as pd
import pytest

from operadata.identities.corrections import Correction
from operadata.identities.splits import split_protocol
from operadata.settings import SplitSettings
from tests.operadata.identities.studies import clip, column, group, people, vector, with_groups

NAMES = list("abcdefgh")


def fake(clip_id, identity=None, face=None, **columns):
    return clip(clip_id, identity, face, label=1, **columns)


@pytest.mark.parametrize(
    "filed",
    [{"identity": "A a"}, {"source": "unlisted.mp4"}, {"identity": "A a", "donor": "b"}],
    ids=["another spelling", "an unlisted source", "driven by a donor"],
)
def test_a_fake_joins_the_person_whose_face_it_shows(tmp_path, filed):
    grouping = group(tmp_path, d=[*people(NAMES), fake("fake", face="a", **filed)])
    assert column(grouping, "group")["fake"] == column(grouping, "group")["a/0"]
    assert grouping.matches["d"][["kind", "other_identity"]].to_numpy().tolist() == [["same person", "a"]]


def test_fakes_meet_across_datasets_and_without_any_real_clip(tmp_path):
    fakes = [fake("1", "x", "a"), fake("2", "梅兰芳", "mei"), fake("3", "梅蘭芳", "mei"), fake("4", "y", "y")]
    grouping = group(tmp_path, d=people(NAMES), e=fakes)
    assert column(grouping, "group", "e").tolist() == ["d/a", "e/梅兰芳", "e/梅兰芳", "e/y"]
    assert grouping.audits["e"]["faces"] == "checked" and column(grouping, "face_compared", "e").all()


def test_unlisted_donors_merge_nobody_and_never_cross_a_split(tmp_path):
    swaps = [fake(f"{a}<{b}", a, b) for a in [*NAMES, "no reals"] for b in [*NAMES, "outsider"] if a != b]
    grouping = group(tmp_path, d=people(NAMES) + swaps)
    assert grouping.audits["d"]["groups"] == 9 and column(grouping, "donor_group")["a<b"] == "d/b"
    kept, _ = split_protocol("p", SplitSettings(folds=4), {"d": "target"}, with_groups(tmp_path, grouping), None)["d"]
    faces = kept.assign(face=kept.clip_id.str.extract(r"(\w+)(?:/\d)?$")[0]).query("face != 'outsider'")
    assert faces.groupby(["fold", "face"]).split.nunique().max() == 1


def test_listed_swaps_of_people_with_no_real_clips_merge_nobody(tmp_path):
    swaps = [fake(f"{n}", f"p{n}", f"p{(n + 1) % 10}", donor=f"p{(n + 1) % 10}") for n in range(10)]
    grouping = group(tmp_path, d=swaps)
    assert grouping.audits["d"]["groups"] == 10 and grouping.matches["d"].empty


def test_a_donor_under_another_spelling_is_recognised(tmp_path):
    grouping = group(tmp_path, d=[*people(NAMES), fake("swap", "a", "b", donor="B b")])
    groups = column(grouping, "group")
    assert (groups["swap"], column(grouping, "donor_group")["swap"]) == (groups["a/0"], groups["b/0"])


def test_a_swap_finds_its_subject_by_movement_and_its_donor_by_face(tmp_path):
    shot = {"movement": vector("shot")}
    rows = [*people(NAMES), clip("a/shot", "a", "a", **shot), fake("swap", "x", "b", **shot)]
    grouping = group(tmp_path, d=rows)
    assert (column(grouping, "group")["swap"], column(grouping, "donor_group")["swap"]) == ("d/a", "d/b")
    assert sorted(grouping.matches["d"].kind) == ["donor", "source"]


def test_corrections_override_the_face_of_a_fake(tmp_path):
    rows = [*people(NAMES), fake("1", "x", "a"), fake("2", "b", "c"), fake("3", "y", "d")]
    lines = [("different", "d", "x", "a"), ("different", "d", "b", "c"), ("shows", "d", "3", "y")]
    grouping = group(tmp_path, corrections=[Correction(*line) for line in lines], d=rows)
    assert column(grouping, "group")[["1", "2", "3"]].tolist() == ["d/x", "d/b", "d/y"]
    assert column(grouping, "donor_group").isna().all() and grouping.matches["d"].empty


def test_fakes_that_are_listed_correctly_change_nothing(tmp_path):
    fakes = [fake(f"{name}/fake", name, name, source=f"{name}/0") for name in NAMES]
    without_faces = [row | {"embedding": None} for row in fakes]
    seen, unseen = (group(tmp_path, d=people(NAMES) + rows) for rows in (fakes, without_faces))
    pd.testing.assert_frame_equal(seen.groups["d"], unseen.groups["d"])
