from dataclasses import replace

import pandas as pd
import pytest

from operadata import schemas
from operadata.common.tables import write_table
from operadata.extraction.dataset import extract_dataset
from operadata.extraction.job import Extraction, Faces
from operadata.layouts import read_layout
from operadata.layouts.inventory import with_hashes
from operadata.settings import FaceSettings, Sampling
from operadata.validation import shortcuts
from operadata.validation.shortcuts import probe_shortcuts, shortcut_lines
from tests.operadata.datasets import make_noise, png, rows_of, save


def flagged(table):
    return set(table.loc[table["verdict"] == "shortcut", ["probe", "method"]].itertuples(index=False, name=None))


def mark_fakes(folder, table, **values):
    save(folder, table, [row | values if "swap" in row["clip_id"] else row for row in rows_of(folder, table)])


def test_raw_talking_heads_have_a_metadata_shortcut(shared, tmp_path):
    root = shared / "data/talking-heads"
    clips = with_hashes(read_layout("manifest", root).clips, root, tmp_path / "hashes.json")
    job = Extraction(Faces(FaceSettings(), shared / "face-models"), (Sampling(count=1, windows=False),), "", False)
    # One crop and no sound: the probe can use only the bitrate.
    openings = [replace(clip, start_s=0.0, end_s=1.0) for clip in clips]
    extract_dataset(openings, root, tmp_path / "heads", tmp_path / "cache", job)
    table = probe_shortcuts(tmp_path / "heads")
    assert ("metadata", "wav2lip") in flagged(table)
    assert any("`transcode: true`" in line for line in shortcut_lines(table))


@pytest.mark.integration
@pytest.mark.parametrize("shape", [{}, {"people": 16, "takes": 8, "paired": False}], ids=["paired", "near copies"])
def test_noise_is_rarely_flagged(tmp_path, shape):
    tables = pd.concat(probe_shortcuts(make_noise(tmp_path / "noise", seed, **shape)) for seed in range(12))
    assert (tables["verdict"] == "none found").mean() > 0.97
    assert abs(tables["auc"].mean() - 0.5) < 0.08


@pytest.mark.integration
@pytest.mark.parametrize(
    ("table", "values", "probe"),
    [
        ("clips", {"codec": "mpeg4"}, "metadata"),
        ("cues", {"spectrum": None}, "audio"),
        ("cues", {"leading_silence_s": 0}, "leading silence"),
        ("cues", {"audio_lag_s": 9}, "audio lag"),
        ("cues", {"background": [9] * 12}, "background"),
    ],
)
def test_each_probe_finds_its_own_cue_only(tmp_path, table, values, probe):
    folder = make_noise(tmp_path / "noise", 0, people=20)
    mark_fakes(folder, table, **values)
    found = probe_shortcuts(folder)
    assert flagged(found) == {(probe, "all"), (probe, "swap")}
    assert ("transcode" in " ".join(shortcut_lines(found))) == (probe in ("metadata", "leading silence"))


@pytest.mark.parametrize(("shift", "verdict"), [(0, "none found"), (-3, "shortcut")])
def test_a_forged_face_that_is_darker_than_its_real_one_is_flagged(tmp_path, shift, verdict):
    folder = make_noise(tmp_path / "noise", 0, people=8)
    assert "face tone" not in set(probe_shortcuts(folder)["probe"])
    mark_fakes(folder, "clips", driver="its own")
    # People differ by far more than the shift, so only a comparison with the real clip can see it.
    tones = {
        row["clip_id"]: 60 + 20 * int(row["identity"][1:]) + shift * row["label"] for row in rows_of(folder, "clips")
    }
    save(folder, "frames", [{"clip_id": name, "frame_index": 3, "image": png(256, 256, tones[name])} for name in tones])
    row = probe_shortcuts(folder).set_index(["probe", "method"]).loc["face tone", "swap"]
    assert (row["verdict"], row["auc"]) == (verdict, 1 if shift else 0.5)


def test_a_method_is_compared_with_the_real_clips_of_the_same_people(tmp_path):
    folder = make_noise(tmp_path / "noise", 0, people=40)
    # Each collection has its own picture size and method. One method is named like the overall row.
    collections = [{"width": 256, "method": "all"}, *[{"width": 1920, "method": "dub"}] * 3]
    clips = [row | collections[int(row["identity"][1:]) % 4] for row in rows_of(folder, "clips")]
    save(folder, "clips", [row if row["label"] else row | {"method": None} for row in clips])
    table = probe_shortcuts(folder)
    assert not flagged(table) and table["note"].isna().all()
    metadata = table[table["probe"] == "metadata"].set_index("method")
    assert metadata["n_clips"].to_dict() == {"all": 80, "all (the method)": 20, "dub": 60}


def test_a_method_whose_people_have_no_real_clips_is_compared_with_all_of_them(tmp_path):
    table = probe_shortcuts(make_noise(tmp_path / "noise", 0, people=16, paired=False))
    swap = table[table["method"] == "swap"]
    assert set(swap["n_clips"]) == {16} and set(swap["note"]) == {shortcuts.UNPAIRED}


@pytest.mark.integration
def test_an_auc_is_a_shortcut_only_with_enough_people(tmp_path):
    def lag(people):
        folder = make_noise(tmp_path / "noise", 1, people)
        cues = rows_of(folder, "cues")
        save(folder, "cues", [row | {"audio_lag_s": row["audio_lag_s"] + ("swap" in row["clip_id"])} for row in cues])
        return probe_shortcuts(folder).set_index(["probe", "method"]).loc["audio lag", "all"]

    few, many = lag(12), lag(100)
    assert min(few["auc"], many["auc"]) > 0.6
    assert (few["verdict"], many["verdict"]) == ("none found", "shortcut")


def test_what_cannot_be_checked_says_why(folder, tmp_path):
    few = probe_shortcuts(folder)
    assert set(few["verdict"]) == {"not checked"}
    assert shortcut_lines(few)[0].startswith("shortcuts not checked: too few groups")
    write_table(folder / "shortcuts.parquet", few, schemas.SHORTCUTS)

    mute = make_noise(tmp_path / "mute", 0)
    save(mute, "cues", [row | {"spectrum": None} for row in rows_of(mute, "cues")])
    assert shortcut_lines(probe_shortcuts(mute))[-1] == "audio not checked: no clip has usable sound"
    save(mute, "clips", [row for row in rows_of(mute, "clips") if not row["label"]])
    assert set(probe_shortcuts(mute)["note"]) == {"there are no fakes"}


def test_folds_use_groups_rather_than_names(tmp_path):
    folder = make_noise(tmp_path / "noise", 0)
    save(folder, "groups", [row | {"group": "one"} for row in rows_of(folder, "clips")])
    assert set(probe_shortcuts(folder)["verdict"]) == {"not checked"}


def test_the_sample_is_capped_and_ignores_the_order_of_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(shortcuts, "MAX_CLIPS", 15)
    folder = make_noise(tmp_path / "noise", 0, takes=3)
    first = probe_shortcuts(folder)
    save(folder, "clips", rows_of(folder, "clips")[::-1])
    assert set(first["n_clips"]) == {30}
    assert first.equals(probe_shortcuts(folder))
