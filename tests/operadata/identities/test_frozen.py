"""A frozen test set stays the same while clips are added."""

import pandas as pd
import pytest

from operadata import schemas
from operadata.common.errors import InputError
from operadata.identities.frozen import NOT_IN_FROZEN_SET, apply_frozen

CLIPS = pd.DataFrame({"clip_id": ["007", "new"], "label": 0, "content": ["abc", "def"]})
SPLITS = pd.DataFrame(
    {"clip_id": ["007", "new", "new"], "protocol": "main", "fold": [0, 0, 1], "split": ["test", "test", "train"]}
)
NONE_DROPPED = pd.DataFrame(columns=schemas.DROPPED.names)


@pytest.fixture
def frozen(tmp_path):
    (tmp_path / "main.csv").write_text("dataset,fold,clip_id,label,content\nopera,0,007,0,abc\n")
    return tmp_path / "main.csv"


def test_a_new_clip_trains_and_is_never_tested(frozen):
    kept, dropped = apply_frozen(frozen, "opera", CLIPS, SPLITS, NONE_DROPPED)
    assert kept[["clip_id", "split"]].to_numpy().tolist() == [["007", "test"], ["new", "train"]]
    assert dropped.to_numpy().tolist() == [["new", "main", 0, NOT_IN_FROZEN_SET]]
    assert apply_frozen(frozen, "another", CLIPS, SPLITS, NONE_DROPPED)[0].equals(SPLITS)


@pytest.mark.parametrize(
    ("clips", "splits"),
    [
        (CLIPS[1:], SPLITS[1:]),
        (CLIPS.assign(label=1), SPLITS),
        (CLIPS.assign(content="other"), SPLITS),
        (CLIPS, SPLITS.assign(fold=2)),
    ],
)
def test_a_change_to_a_frozen_clip_is_an_error(frozen, clips, splits):
    with pytest.raises(InputError, match=r"main\.csv: 1 frozen test clips of opera .*\(007\)"):
        apply_frozen(frozen, "opera", clips, splits, NONE_DROPPED)
