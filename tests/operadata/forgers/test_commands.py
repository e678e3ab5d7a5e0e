"""Generators that are declared as commands, and a forger that a user registers. Both are taken from docs/forging.md."""

import re
import shutil
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import yaml
from pydantic import ValidationError

from assets.stages.shared.devices import with_slots
from assets.study.parameters import Compute
from assets.study.workspace import Workspace
from operadata.common.errors import InputError
from operadata.forgers import registry
from operadata.forgers.dataset import forge_dataset
from operadata.layouts.exclusions import Exclusions
from operadata.layouts.inventory import with_hashes
from operadata.settings import Generator
from tests.operadata.forgers.forging import TRIMMED, contents, forge, job_for, pictures
from tests.operadata.layouts.trees import put

pytestmark = pytest.mark.integration

PAGE = (Path(__file__).parents[3] / "docs/forging.md").read_text(encoding="utf-8")
ENTRIES = yaml.safe_load(re.findall(r"```yaml\n(generators:\n  musetalk:.*?)```", PAGE, re.DOTALL)[0])["generators"]


@pytest.fixture
def checkout(tmp_path):
    """It holds what earlier runs by hand have left, too."""
    weights = ["models/musetalkV15/unet.pth", "models/musetalkV15/musetalk.json", "checkpoints/latentsync_unet.pt"]
    folder = put(tmp_path / "my code", [*weights, "results/v15/result.mp4", "result.mp4", "output.log"])
    (folder / "scripts").mkdir()
    shutil.copy(Path(__file__).with_name("stand_in.py"), folder / "scripts/inference.py")
    return folder


def job_of(checkout, name, act="tint", **changes):
    paths = {"checkout": str(checkout), "python": sys.executable, "flags": ["--act", act]}
    return job_for(checkout, (name,), generators={name: Generator(**ENTRIES[name] | paths | changes)})


@pytest.mark.parametrize("name", ["musetalk", "latentsync"])
def test_the_documented_entries_forge_the_face_and_leave_the_checkout_alone(checkout, tmp_path, phrase, singer, name):
    before = contents(checkout)
    built = forge([phrase], tmp_path, tmp_path, job_of(checkout, name))
    real, fake = (pictures(tmp_path / "out" / built[key].built) for key in ("song", f"{name}/song"))
    x, y = singer.keypoints[TRIMMED][2].astype(int)
    assert fake[:, y - 10 : y + 10, x - 10 : x + 10, 2].mean(axis=(1, 2)).min() > 240
    assert np.abs(fake - real)[:, :30].mean() < 1.5
    assert before.items() <= contents(checkout).items()
    assert registry.generator_files(name, job_of(checkout, name).generators[name], tmp_path)[0].name == "inference.py"


def test_a_command_that_only_compresses_gives_the_real_clips_pictures(checkout, tmp_path, phrase):
    built = forge([phrase], tmp_path, tmp_path, job_of(checkout, "latentsync", "same"))
    assert np.array_equal(*(pictures(tmp_path / "out" / clip.built) for clip in built.values()))


@pytest.mark.parametrize(("act", "detail"), [("nothing", "it wrote no video"), ("reframe", "is not framed like")])
@pytest.mark.slow
def test_a_result_that_cannot_be_put_back_is_refused(checkout, tmp_path, phrase, act, detail):
    with pytest.raises(InputError, match=detail):
        forge([phrase], tmp_path, tmp_path, job_of(checkout, "latentsync", act))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"command": "run {video} {audio} {face}"}, "{face} is not one of the placeholders"),
        ({"command": "run {video}"}, "must use {audio}"),
        ({"command": "run {video} {portrait} {audio}"}, "either {video} or {portrait}"),
        ({"command": "run {video} {audio}", "output": "../result.mp4"}, "not a plain name"),
        ({"command": "run '{video} {audio}"}, "No closing quotation"),
        ({"output": "other.mp4"}, "go with a `command`"),
    ],
)
def test_a_faulty_entry_is_explained(fields, message):
    with pytest.raises(ValidationError, match=re.escape(message)):
        Generator(**fields)


@pytest.mark.slow
def test_generators_run_on_every_gpu(checkout, tmp_path, phrase, monkeypatch):
    monkeypatch.undo()  # This needs real workers.
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,6,7")
    clips = with_hashes([phrase, replace(phrase, clip_id="shorter", end_s=0.64)], tmp_path, tmp_path / "memo.json")
    folders, job = (tmp_path, tmp_path / "out", tmp_path / "cache"), job_of(checkout, "latentsync")
    on_devices = partial(with_slots, Workspace(tmp_path), Compute(gpus=[0, 2]))
    forge_dataset(clips, *folders, job, Exclusions(), on_devices=on_devices)
    assert sorted((checkout / "scripts/calls").read_text().splitlines()) == ["call 5", "call 7"]


def test_the_documented_forger_runs(tmp_path, phrase, monkeypatch):
    monkeypatch.setattr(registry, "FORGERS", dict(registry.FORGERS))
    exec(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)[0], dict(vars(registry)))
    built = forge([phrase], tmp_path, tmp_path, job_for(tmp_path, ("blur",)))
    fake, real = (pictures(tmp_path / "out" / clip.built) for clip in built.values())
    assert np.abs(fake - real)[:, 120:200, 120:200].mean() > 3 * np.abs(fake - real)[:, :30].mean()
