"""New appearances join the people already listed, whose edits stand."""

from dataclasses import replace

import numpy as np

from operadata.cutting.appearances import Appearance
from operadata.cutting.grouping import name_new

MEI, CHENG, XUN = np.eye(3, dtype=np.float32)


def seen(start_s, identity="", **fields):
    return Appearance("a.mp4", start_s, start_s + 2, 100, 100, 80, identity, **fields)


def new_rows(*pairs, absent=()):
    found, embeddings = zip(*pairs, strict=True)
    return name_new(found, np.array(embeddings), [*(one for one in found if one.identity), *absent], "pack")


def names(*pairs, absent=()):
    return [one.identity for one in new_rows(*pairs, absent=absent)]


def test_a_number_is_never_given_to_a_second_person():
    absent = [replace(seen(0, "person-007"), path="elsewhere.mp4")]
    assert names((seen(0), MEI), (seen(3), XUN), (seen(6), MEI), absent=absent) == [f"person-00{n}" for n in (8, 9, 8)]


def test_a_merged_person_is_joined_under_either_face():
    assert names((seen(0, "mei"), MEI), (seen(3, "mei"), XUN), (seen(6), XUN), (seen(9), MEI)) == ["mei", "mei"]


def test_people_who_were_split_are_joined_by_the_nearer_face():
    twin = MEI + 0.7 * CHENG
    assert names((seen(0, "mei"), MEI), (seen(3, "twin"), twin), (seen(6), twin), (seen(9), MEI)) == ["twin", "mei"]


def test_a_duet_is_two_people_unless_one_face_is_shown_twice():
    alike = MEI + CHENG
    assert len(set(names((seen(0), MEI), (seen(3), alike)))) == 1
    assert len(set(names((seen(0), MEI), (seen(1), alike)))) == 2
    assert len(set(names((seen(0), MEI), (seen(1), MEI)))) == 1


def test_a_duet_of_lookalikes_raises_the_threshold_for_everyone():
    first, second, third = (np.ones(3) + 2.2 * face for face in (MEI, CHENG, XUN))
    assert len(set(names((seen(0), first), (seen(3), second), (seen(6), third)))) == 1
    assert len(set(names((seen(0), first), (seen(1), second), (seen(6), third)))) == 3


def test_rejecting_a_person_carries_over_and_rejecting_a_passage_does_not():
    listed = [(seen(0, "host", left_out="rejected"), XUN), (seen(3, "mei", left_out="rejected"), MEI)]
    rows = new_rows(*listed, (seen(6, "mei"), MEI), (seen(9), XUN), (seen(12), MEI))
    assert [(one.identity, one.left_out) for one in rows] == [("host", "rejected"), ("mei", "")]


def test_still_lips_are_left_out_only_if_the_person_also_sings():
    rows = new_rows((seen(0, lips="in sync"), MEI), (seen(3, lips="still"), MEI), (seen(6, lips="still"), XUN))
    assert [one.left_out for one in rows] == ["", "lips still", ""]
