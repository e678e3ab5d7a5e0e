"""The guide to reviewing needs a finished study, and is followed in `test_staleness`."""

import re

import pytest

from assets.versioning.fingerprints import SOURCE
from operadata.media.footage import open_footage
from operadata.media.writer import write_video
from tests.guides import follow
from tests.operadata.layouts import trees


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    said = follow("../tutorial", tmp_path)
    assert "Benchmark" in said and said.count(".mp4: ") == 8


def test_rebuilding_a_dataset(tmp_path, shared):
    for number in range(1, 6):
        footage, _ = open_footage(shared / f"data/talking-heads/p{number:02}/real.mp4")
        (tmp_path / f"my footage/singer {number}").mkdir(parents=True)
        write_video(
            tmp_path / f"my footage/singer {number}/aria.mp4", (image for _, image in footage.frames(range(8))), None
        )
    said = follow("dataset", tmp_path, PACK=shared / "face-models", FOOTAGE=tmp_path / "my footage")
    assert "Everything is up to date" in said and len(list(tmp_path.glob("opera-release/**/*.png"))) == 5 * 2 * 8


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
