import pytest

from operadata.validation.leaks import find_leaks
from operadata.validation.loading import load
from operadata.validation.study import validate
from tests.operadata.datasets import change, make_dataset, rows_of, save

TRAIN, TEST = "ann/real.mp4", "cy/real.mp4"
SAME = "0" * 64


def leaks(folder, strict=("main",), whole=()):
    return " ".join(find_leaks({"opera": load(folder)}, strict, whole)["opera"])


@pytest.mark.integration
@pytest.mark.parametrize(
    ("table", "values", "says"),
    [
        ("clips", {"donor": "ann"}, "donor ann"),
        ("clips", {"source": TRAIN}, f"source {TRAIN}"),
        ("groups", {"group": "opera/ann"}, "group opera/ann"),
        ("groups", {"person": "ann"}, "identity ann"),
        ("groups", {"donor_group": "opera/ann"}, "donor's group opera/ann"),
    ],
)
def test_a_link_across_splits_fails_only_a_strict_protocol(folder, table, values, says):
    change(folder, table, "cy/swap.mp4", **values)
    assert f"Protocol main, fold 0: {says} crosses splits" in leaks(folder)
    assert "cy/swap.mp4" in leaks(folder)
    assert leaks(folder, strict=()) == ""


@pytest.mark.integration
@pytest.mark.parametrize("column", ["donor", "source", "origin"])
def test_two_fakes_may_not_share_something_absent_from_the_dataset(folder, column):
    for clip_id in ("ann/swap.mp4", "cy/swap.mp4"):
        change(folder, "clips", clip_id, **{column: "absent"})
    assert f"{column} absent crosses splits" in leaks(folder)


@pytest.mark.integration
def test_folds_are_checked_separately(folder):
    rows = rows_of(folder, "splits")
    turned = {"train": "val", "val": "test", "test": "train"}
    save(folder, "splits", rows + [row | {"fold": 1, "split": turned[row["split"]]} for row in rows])
    assert leaks(folder) == ""
    save(folder, "splits", [*rows, rows[0] | {"split": "test"}])
    assert "a clip_id is in two splits" in leaks(folder, strict=())


@pytest.mark.integration
@pytest.mark.parametrize(
    ("passage", "box", "leaking"),
    [
        ({}, [100, 100, 200, 200], True),
        ({"start_s": 1.5, "end_s": 4}, [110, 95, 210, 195], True),
        ({"start_s": 2, "end_s": 4}, [100, 100, 200, 200], False),
        ({"member": "other.mp4"}, [100, 100, 200, 200], False),
        ({}, [400, 100, 500, 200], False),
    ],
    ids=["a copy", "overlapping", "the next passage", "another member", "another singer"],
)
def test_one_video_in_two_splits_fails_every_protocol(folder, passage, box, leaking):
    change(folder, "clips", TRAIN, sha256=SAME, start_s=0, end_s=2)
    change(folder, "clips", TEST, sha256=SAME, **passage)
    change(folder, "frames", TEST, box=box)
    says = f"Protocol main, fold 0: the same footage (sha256) is in two splits. Clips: {TRAIN}, {TEST}."
    assert leaks(folder, strict=()) == says * leaking


@pytest.mark.parametrize("start_s", [1.9, 2])
def test_the_frames_of_a_duet_or_of_its_fakes_may_not_cross_a_strict_split(folder, start_s):
    change(folder, "clips", TRAIN, path="gala.mp4", sha256=SAME, start_s=0, end_s=2)
    change(folder, "clips", TEST, path="gala.mp4", sha256=SAME, start_s=start_s, end_s=4)
    change(folder, "frames", TEST, box=[400, 100, 500, 200])
    assert ("the same frames are in two splits" in leaks(folder)) == (start_s < 2)
    save(folder, "splits", [row for row in rows_of(folder, "splits") if row["clip_id"] != TRAIN])
    assert ("the same frames are in two splits. Clips: ann/swap.mp4" in leaks(folder)) == (start_s < 2)
    assert "recording" not in leaks(folder) and "recording gala.mp4 crosses" in leaks(folder, whole=["opera"])


@pytest.mark.integration
def test_one_video_may_not_have_two_labels(folder):
    for clip_id in (TRAIN, "ann/swap.mp4"):
        change(folder, "clips", clip_id, sha256=SAME)
    assert "has two labels" in leaks(folder, strict=())


@pytest.mark.integration
def test_groups_and_files_span_datasets_but_names_do_not(folder, tmp_path):
    other = make_dataset(tmp_path / "other")
    save(other, "splits", [row | {"split": "test"} for row in rows_of(other, "splits")])
    assert find_leaks({"opera": load(folder), "other": load(other)}, ["main"]) == {"opera": [], "other": []}
    for table in ("groups", "splits"):
        change(other, table, TEST, group="opera/ann")
    change(other, "clips", TEST, sha256=rows_of(folder, "clips")[0]["sha256"])
    for checks in validate({"opera": folder, "other": other}, ["main"], tmp_path / "docs").values():
        [check] = [check for check in checks if not check.passed]
        assert (check.table, check.name) == ("splits", "no_leak")
        assert f"in two splits. Clips: {TRAIN} (opera), {TEST} (other)." in check.failures[0]
        assert "group opera/ann crosses splits" in check.failures[1]
