import re
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from operadata.common.files import remove
from operadata.publishing.card import About, dataset_card
from operadata.validation.checks import CHECKS
from operadata.validation.loading import load
from operadata.validation.rules import suite_for
from operadata.validation.study import validate
from operadata.validation.suite import Suite
from operadata.validation.summaries import summarise
from tests.operadata.datasets import HOSTILE, change, make_dataset, path_of, png, rename, rows_of, save

CLIP = "bo/swap.mp4"


@pytest.fixture(autouse=True, scope="module")
def equal_suites_run_once():
    """Most tables are the same in every test, and a suite takes 0.2 s."""
    run, results = Suite.run, {}

    def remembered(suite):
        key = suite.table, suite.rows.to_csv()
        if key not in results:
            results[key] = run(suite)
        return results[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Suite, "run", remembered)
        yield


def failed(folder):
    checks = validate({"opera": folder}, ["main"], folder.parent / "docs")["opera"]
    assert [(check.table, check.name) for check in checks] == [(t, name) for t in CHECKS for name in CHECKS[t]]
    assert all(check.passed != bool(check.failures) for check in checks)
    return {(check.table, check.name): " ".join(check.failures) for check in checks if not check.passed}


def faults(folder, table):
    return " ".join(suite_for(table, load(folder).tables).run()[1])


@pytest.mark.integration
def test_a_valid_dataset_passes_even_without_sound_or_motion(folder):
    assert failed(folder) == {}
    save(folder, "audio", [])
    save(folder, "motion", [])
    assert failed(folder) == {}


@pytest.mark.parametrize(
    ("leaks", "result", "says"),
    [(True, "leaks", "1 of 2 (50.0%)"), (None, "not checked", "not checked for 1 of 2 (faces were not compared)")],
)
def test_no_leak_does_not_read_passed_for_a_test_set_that_leaks_or_was_not_checked(folder, leaks, result, says):
    change(folder, "splits", "cy/swap.mp4", leaks=leaks)
    assert failed(folder) == {}
    page = (folder.parent / "docs/index.html").read_text("utf-8")
    shown = re.search(r"no_leak</td>\s*<td[^>]*>(.*?)</td>\s*<td><div>(.*?)</div>", page)
    assert shown.groups() == (result, f"Protocol main, leak in test: {says}.")
    assert says in dataset_card("opera", folder, About())


def test_the_card_gives_the_recording_overlap(folder):
    assert "recording overlap" not in dataset_card("opera", folder, About())
    rows = [row | {"shared_recording": row["clip_id"] == "cy/swap.mp4"} for row in rows_of(folder, "splits")]
    save(folder, "splits", rows)
    assert "recording overlap in test: 1 of 2 (50.0%)" in dataset_card("opera", folder, About())


BAD_VALUES = [
    ("clips", {"label": 2}, "clips.label is not one of 0, 1"),
    ("clips", {"sha256": "abc"}, "clips.sha256 is not a SHA-256"),
    ("clips", {"width": None}, "clips.width is null"),
    ("clips", {"start_s": 3, "end_s": 2}, "clips.end_s is not after"),
    ("frames", {"image": png(256, 256)[:-20]}, "frames.image should have a PNG width of 256"),
    ("frames", {"image": png(128, 256)}, "frames.image should have a PNG height of 256"),
    ("frames", {"image": None}, "frames.image has nulls"),
    ("frames", {"frame_index": 5}, "frames.frame_index is repeated"),
    ("frames", {"box": [1, 2, 3]}, "frames.box should have a length of 4"),
    ("frames", {"sharpness": np.inf}, "frames.sharpness should be finite"),
    ("audio", {"log_mel": np.r_[np.zeros(12799), np.nan]}, "audio.log_mel has non-finite values"),
    ("audio", {"mask": [False] * 160}, "audio.mask"),
    ("motion", {"features": np.zeros(7199)}, "motion.features should have a length of 7200"),
    ("cues", {"embedding": [np.inf]}, "cues.embedding has non-finite values"),
    ("groups", {"group": None}, "groups.group is null"),
    ("splits", {"split": "dev"}, "splits.split is not one of"),
    ("splits", {"group": "another"}, "splits.group differs from groups.group"),
]


@pytest.mark.parametrize(("table", "values", "says"), BAD_VALUES, ids=[says for _, _, says in BAD_VALUES])
def test_a_bad_value_is_named_with_its_clip(folder, table, values, says):
    change(folder, table, CLIP, **values)
    found = faults(folder, table)
    assert says in found
    assert set(re.findall(r"\w+/\w+\.mp4", found)) == {CLIP}


@pytest.mark.integration
@pytest.mark.parametrize("table", CHECKS)
def test_breaking_one_table_fails_its_check_alone(folder, table):
    rows = rows_of(folder, table)
    broken = {
        "rejects": [{"clip_id": CLIP, "path": CLIP, "label": 1, "reason": "no face"}],
        "matches": [{"clip_id": CLIP, "dataset": "opera", "kind": "duplicate"}],
        "dropped": [{"clip_id": CLIP, "protocol": "main", "fold": 0, "reason": "donor"}],
        "frames": [row for row in rows if (row["clip_id"], row.get("frame_index")) != (CLIP, 5)],
        "cues": [row for row in rows if row["clip_id"] != CLIP],
        "motion": [row | {"clip_id": f"{CLIP}.old"} for row in rows[:1]],
    }
    save(folder, table, broken.get(table, rows + [row for row in rows if row["clip_id"] == CLIP]))
    found = failed(folder)
    assert list(found) == [(table, "expectations")]
    assert CLIP in found[table, "expectations"]


def test_empty_tables_fail_unless_they_may_be_empty(folder):
    for table in CHECKS:
        save(folder, table, [])
    assert failed(folder) == {
        (table, "expectations"): f"{table} has no rows." for table in ("clips", "frames", "cues", "groups", "splits")
    }


@pytest.mark.integration
def test_a_column_of_nulls_fails(folder):
    save(folder, "clips", [row | {"label": None, "clip_id": None} for row in rows_of(folder, "clips")])
    assert "clips.label is null: 6 cases" in failed(folder)["clips", "expectations"]


def test_tables_that_cannot_be_read_are_failures_without_absolute_paths(folder):
    remove(folder / "audio")
    (folder / "groups.parquet").write_bytes(b"not Parquet")
    data = path_of(folder, "frames").read_bytes()
    path_of(folder, "frames").write_bytes(data[:4] + bytes(400) + data[404:])
    clips = pq.read_table(folder / "clips.parquet").drop_columns(["codec", "label"])
    pq.write_table(clips.append_column("label", pa.array(["fake"] * 6)), folder / "clips.parquet")
    found = failed(folder)
    assert "audio is missing" in found["audio", "expectations"]
    assert "groups.parquet is damaged" in found["groups", "expectations"]
    assert "frames is damaged" in found["frames", "expectations"]
    assert found["clips", "expectations"] == "clips.label holds string, not int8. clips.codec is missing."
    assert "cannot be checked without groups" in found["splits", "no_leak"]
    assert len(found) == 5
    assert str(folder) not in str(found)


def test_a_clip_may_span_row_groups_but_not_repeat_across_them():
    def runs(*batches):
        tables = [pa.table({"clip_id": ["a"] * len(indices), "frame_index": indices}) for indices in batches]
        return summarise(tables, [], "frame_index")[["rows", "runs"]].to_numpy().tolist()

    assert runs([1, 2], [3]) == [[3, 1]]
    assert runs([1, 2], [2]) == [[3, 2]]


@pytest.mark.integration
def test_data_docs_load_nothing_and_keep_names_as_text(tmp_path):
    folder = make_dataset(tmp_path / "opera")
    rename(folder, {CLIP: HOSTILE, "cy/swap.mp4": HOSTILE})
    assert HOSTILE in failed(folder)["clips", "expectations"]
    pages = {page.name: page.read_text("utf-8") for page in (tmp_path / "docs").iterdir()}
    links = re.findall(r'href="([^"]+)"', pages["index.html"])
    assert len(links) == len(CHECKS)
    assert all("Successful Expectations" in pages[link] for link in links)
    assert "&lt;script&gt;alert(1)" in pages["index.html"]
    assert "&lt;script>alert(1)" in pages[links[0]]
    assert not any(re.search(r"<script|<link|<img|url\(", page) for page in pages.values())


def test_names_of_checks_need_only_the_standard_library():
    code = (
        "import sys; before = set(sys.modules); import operadata.validation.checks;"
        "print(*{name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["operadata"]
