"""Reading scores that were made elsewhere."""

import unicodedata

import pandas as pd
import pytest

from reports.scores.imported import read_scores


@pytest.mark.parametrize("listed", ["NFC", "NFD"])
@pytest.mark.parametrize("typed", ["NFC", "NFD"])
def test_a_clip_is_found_however_its_name_is_spelt(tmp_path, listed, typed):
    name = unicodedata.normalize(listed, "José/real.mp4")
    (tmp_path / "scores.csv").write_text(unicodedata.normalize(typed, "path,score\n.\\José\\real.mp4,−1.5\n"))
    scores = read_scores(tmp_path / "scores.csv", {"own": pd.DataFrame({"clip_id": [name], "path": [name]})})
    assert scores[["clip_id", "score"]].to_numpy().tolist() == [[name, -1.5]]
