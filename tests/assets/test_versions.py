"""A data stage's output may change only together with its number in `VERSIONS`."""

import json
import shutil
from pathlib import Path

import pytest

from assets.study.workspace import Workspace
from assets.versioning.fingerprints import VERSIONS, detector_version
from operabench.commands.extract import extract
from operadata.common.files import digest
from operadata.common.tables import read_table
from operadata.layouts.inventory import CLIP_LIST, read_inventory
from operadata.media.footage import open_footage
from operadata.media.images import from_bytes
from operadata.media.sound import read_sound
from tests.golden import check_golden, moments
from tests.workspaces import run_here

GOLDEN = Path(__file__).with_name("golden.json")


def video_summary(folder):
    values = {"clips": digest([clip.clip_id for clip in read_inventory(folder / CLIP_LIST)])}
    for path in sorted(folder.rglob("plain-01*.mp4")):
        video, _ = open_footage(path)
        name = path.parent.name
        values[f"{name} pictures"] = moments(image for _, image in video.frames([0, 30, 60]))
        values[f"{name} loudness"] = moments(abs(wave) for wave in read_sound(video, [(0, 2)]).spans)
    return values


def extraction_summary(folder):
    frames, audio, motion, cues = (read_table(folder / name) for name in ("frames", "audio", "motion", "cues"))
    return {
        "columns": digest(
            [list(table) for table in (read_table(folder / "clips.parquet"), frames, audio, motion, cues)]
        ),
        "frames": digest(frames["frame_index"].tolist()),
        "crops": moments(map(from_bytes, frames["image"])),
        "keypoints": moments(frames["keypoints"]),
        "log_mel": moments(map(abs, audio["log_mel"])),
        "faces": moments(from_bytes(png, grey=True) for png in motion["faces"]),
        "features": moments(map(abs, motion["features"])),
        "background": moments(cues["background"]),
    }


def table_summary(folder, *names):
    return {name: digest(read_table(folder / f"{name}.parquet").to_csv()) for name in names}


SUMMARIES = {
    "render": lambda workspace: video_summary(workspace.rendered("plain")),
    "forge": lambda workspace: video_summary(workspace.data("plain") / "videos"),
    "extract": lambda workspace: extraction_summary(workspace.data("plain")),
    "group": lambda workspace: table_summary(workspace.data("plain"), "groups", "matches"),
    "split": lambda workspace: table_summary(workspace.data("plain"), "splits", "dropped"),
}


@pytest.mark.parametrize("kind", SUMMARIES)
def test_rendered_footage(built, kind):
    check_golden(GOLDEN, kind, VERSIONS[kind], SUMMARIES[kind](built), rel=1e-2)


def test_validation(built, tmp_path):
    workspace = Workspace(shutil.copytree(built.root, tmp_path / "copy"))
    run_here(workspace, "validate")
    entries = json.loads((workspace.data("plain") / "validation.json").read_text())
    check_golden(GOLDEN, "validate", VERSIONS["validate"], {f"{e['table']} {e['name']}": e["result"] for e in entries})


def test_real_footage(shared, tmp_path):
    extract([shared / "cases/clean.mp4"], tmp_path / "out", "insightface", str(shared / "face-models"), 4, True)
    check_golden(GOLDEN, "extract, real", VERSIONS["extract"], extraction_summary(tmp_path / "out"), rel=1e-2)


def test_a_plug_in_counts_by_its_syntax_tree(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    code = 'from detectors.recipe import Recipe\nclass Own(Recipe):\n    implementation = "own_net:Net"\nGAIN = 1\n'
    (file := tmp_path / "own_net.py").write_text(code)
    recipe = __import__("own_net").Own(detector="own")
    before = detector_version(recipe)
    file.write_text('"""A docstring."""\n\n' + code.replace("GAIN = 1", "\nGAIN = (1)  # A comment."))
    assert detector_version(recipe) == before
    file.write_text(code.replace("GAIN = 1", "GAIN = 2"))
    assert detector_version(recipe) != before
