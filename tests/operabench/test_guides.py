"""The guide to reviewing needs a finished study, and is followed in `test_staleness`."""

import re

import pandas as pd
import pytest

from assets.versioning.fingerprints import SOURCE
from tests.guides import follow
from tests.operadata.cutting.recordings import film, solos
from tests.operadata.layouts import trees


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    said = follow("../tutorial", tmp_path)
    assert "Benchmark" in said and said.count(".mp4: ") == 8


def test_from_uncut_recordings_to_a_release(tmp_path, shared):
    archive = tmp_path / "my archive"
    for name, numbers in {"gala": (2, 4, 7), "tour": (3, 2, 8)}.items():
        people = {number: [(shared / f"data/talking-heads/p{number:02}/real.mp4", 0)] for number in numbers}
        film(archive / f"{name}.mp4", solos(people, 28), shared, 256, 192)
    said = follow("dataset", tmp_path, PACK=shared / "face-models", FOOTAGE=archive)
    assert "6 passages of 5 people" in said and "Everything is up to date" in said
    released = pd.concat(map(pd.read_csv, tmp_path.glob("opera-release/**/metadata.csv")))
    assert released.groupby("label").clip_id.nunique().tolist() == [6, 6] and released.identity.nunique() == 5
    assert len(list(tmp_path.glob("opera-release/**/*.png"))) == len(released)


def test_starting_the_benchmark(tmp_path, shared):
    said = follow(
        "benchmark", tmp_path, PACK=shared / "face-models", FACEFORENSICS=trees.faceforensics(tmp_path / "ff")
    )
    assert "train-sdda-ff-patchcore: it has not run" in said and "Datasets not added yet: celeb-df" in said


def test_every_link_in_the_manual_leads_somewhere():
    for page in [SOURCE / "README.md", *SOURCE.glob("docs/**/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            assert target.exists(), (page, file)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                page,
                anchor,
            )
