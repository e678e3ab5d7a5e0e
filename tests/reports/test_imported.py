"""Reading scores that were made elsewhere, and joining them to the splits."""

import unicodedata

import numpy as np
import pandas as pd
import pytest

from operadata.common.errors import InputError
from reports.scores.imported import join_to_splits, read_scores
from reports.scores.training_data import was_trained_on

NAMES = [f"c{number}" for number in range(40)]
CLIPS = pd.DataFrame({"clip_id": NAMES, "path": NAMES, "label": np.arange(40) // 4 % 2})
# Clip n is tested in fold n % 4, and validated in the fold before.
SPLITS = pd.concat(
    CLIPS.assign(dataset="own", fold=fold, leaks=False, split=np.roll(["test", "val", "train", "train"] * 10, fold))
    for fold in range(4)
).drop(columns="path")


def imported(folder, rows):
    path = folder / "scores.csv"
    path.write_text(rows if isinstance(rows, str) else rows.to_csv(index=False))
    return join_to_splits(read_scores(path, {"own": CLIPS}), SPLITS, path)


@pytest.mark.parametrize("listed", ["NFC", "NFD"])
@pytest.mark.parametrize("typed", ["NFC", "NFD"])
def test_a_clip_is_found_however_its_name_is_spelt(tmp_path, listed, typed):
    name = unicodedata.normalize(listed, "José/real.mp4")
    (tmp_path / "scores.csv").write_text(unicodedata.normalize(typed, "path,score\n.\\José\\real.mp4,−1.5\n"))
    scores = read_scores(
        tmp_path / "scores.csv", {"own": pd.DataFrame({"clip_id": [name], "path": [name], "label": [0]})}
    )
    assert scores[["clip_id", "score"]].to_numpy().tolist() == [[name, -1.5]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("clip_id,score\nnobody.mp4,1", "1 clips are not in own: nobody.mp4"),
        ("clip_id,score\nc0,high", "line 2: `score` 'high' is not a number"),
        ("clip_id,score\nc0,1\nc0,0", "scores a clip twice"),
        ("clip,value\nc0,1", "no header with the columns"),
        ('clip_id,score\nc0,"1,234"\nc1,987', "'1,234' could be a decimal or thousands"),
        ("clip_id,score,thresold\nc0,1,0.5", "`thresold`. Rename it to `threshold`"),
        ("clip_id,score,label\nc0,1,real\nc1,1,fake", "`label` contradicts the dataset for 1 clips: c1"),
        ("clip_id,score,label\nc0,1,1\nc4,0,0", "Here 1 means fake"),
        ("clip_id,score,fold\nc0,1,0.5", "`fold` '0.5' is not a whole number"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        imported(tmp_path, text)


def test_an_unused_column_is_named(tmp_path, capsys):
    imported(tmp_path, "clip_id,score,comment\nc0,1,blurred")
    assert "these columns are not used: comment" in capsys.readouterr().err


def test_folds_must_be_the_protocols(tmp_path):
    tested = SPLITS.query("split == 'test'")[["clip_id", "fold"]].assign(score=np.arange(40))
    assert imported(tmp_path, tested)["score"].count() == 40
    with pytest.raises(InputError, match="has the folds 1, 2, 3, 4, and the protocol has 0, 1, 2, 3"):
        imported(tmp_path, tested.assign(fold=tested["fold"] + 1))
    with pytest.raises(InputError, match=r"fold 0 scores \d+% of the protocol's training clips and only"):
        imported(tmp_path, tested.assign(fold=np.random.default_rng(0).permutation(tested["fold"])))


def test_a_test_clip_that_the_file_trained_on_leaks_and_the_rest_are_unchecked(tmp_path):
    rows = imported(tmp_path, "clip_id,score,split\nc0,1,train\nc4,0,test").query("split == 'test'")
    assert rows.set_index("clip_id")["leaks"].dropna().to_dict() == {"c0": True}


def test_the_threshold_is_fitted_on_validation_clips_and_a_constant_score_gets_none(tmp_path):
    assert set(imported(tmp_path, CLIPS.assign(score=2 + 4 * CLIPS["label"]))["threshold"]) == {4}
    assert imported(tmp_path, CLIPS.assign(score=0.5))["threshold"].isna().all()


@pytest.mark.parametrize(
    ("trained_on", "dataset", "layout", "expected"),
    [
        ("FF++, opera", "opera", "folders", True),
        ("FF++, opera", "public", "faceforensics", True),
        ("FaceForensics++ (c23)", "ff", "faceforensics", True),
        ("Celeb-DF v2 and our Opera clips", "opera", "folders", True),
        ("CDFv2", "celeb-df", "celeb-df", True),
        ("FF++", "opera", "folders", False),
        ("FF++", "ffhq", "ffhq", False),
        ("ff > opera-2", "opera", "folders", False),
        ("not stated", "opera", "folders", None),
    ],
)
def test_training_data_is_recognised_in_free_text(trained_on, dataset, layout, expected):
    assert was_trained_on(trained_on, dataset, layout, ["opera", "opera-2", "ff"]) is expected
