"""Detectors at their full size: the speed of scoring crops, and of `operabench predict` beside the first release."""

import os
import resource
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks.common import PACK, afresh, command, copies, filmed, timed
from benchmarks.crops import extracted, halves
from benchmarks.study import RELEASE, install_release
from detectors.base import build, implementation
from detectors.data.batch import Batch
from detectors.deploy.cards import CARD, read_card
from detectors.deploy.saving import save_model
from detectors.engine.devices import choose_device
from detectors.engine.onnx_runtime import accelerate
from detectors.engine.training import fit
from detectors.recipe import recipe_types
from operadata.common.files import write_json
from operadata.settings import FaceSettings, Preprocessing, Sampling

MODELS, CLIPS = 5, 5


def measure(folder: Path) -> Iterator[str]:
    plain, ours = (afresh(_crop_times, fast) for fast in (False, True))
    for batch in plain:
        before, after = plain[batch], ours[batch]
        yield f"a crop at batch {batch}: {before:.1f} ms eager, {after:.1f} ms ours, {before / after:.2f}x"
    afresh(save_multimodal, folder)
    clip, options = filmed(folder, 1920, 1080, 10), ("--face-models", PACK)
    for name, more in (("as it is", ["--as-is"]), ("with the transcode", [])):
        seconds, megabytes = command(folder, "operabench", "predict", "model", clip, *options, *more)
        yield f"10 s of 1080p, {name}: {seconds:.1f} s, {megabytes:.0f} MB"
    yield from _folder_times(folder, install_release(folder / "release"))


def _folder_times(folder: Path, released: Path) -> Iterator[str]:
    """Times a run's models on a folder of 4 s clips, under this Python and under the release's."""
    clips, current = copies(filmed(folder, 640, 360, 4), CLIPS), Path(sys.executable)
    for detector in ("han-visual", "lip-texture"):
        afresh(save_folds, folder / detector, detector)
    before, after = (_cpu_seconds(python, folder / "han-visual", clips) for python in (released, current))
    job = f"{MODELS} models on {CLIPS} clips, CPU time"
    yield f"han-visual, {job}: {RELEASE} {before:.1f} s, current {after:.1f} s, ratio {before / after:.2f}"
    run, one = (_cpu_seconds(current, folder / "lip-texture" / member, clips) for member in ("", "seed-0"))
    yield f"lip-texture, {job}: {run:.1f} s, and {one:.1f} s for one model"


def _cpu_seconds(python: Path, model: Path, clips: Path) -> float:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    line = [python, "-P", "-m", "operabench", "predict", model, clips, "--face-models", PACK]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(line, cwd=clips, env=environment, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def save_folds(folder: Path, name: str) -> None:
    """Saves untrained models with no more in their cards than the release can read.

    As after training, Han's models differ in every layer, and those of `lip-texture` only in their heads.
    """
    detector = build(recipe_types()[name](detector=name), choose_device("cpu"))
    detector.load_pretrained()
    facts = {
        "rules": {"score": {"threshold": 0.5, "calibration": None}},
        "preprocessing": {"faces": {}, "frames": {"count": 32}, "transcode_crf": 23},
    }
    for seed in range(MODELS):
        for weight in (detector.get_submodule("head") if name == "lip-texture" else detector).parameters():
            weight.data *= 1.001
        save_model(member := folder / f"seed-{seed}", detector, facts)
        write_json(member / CARD, read_card(member) | {"recipe": {"detector": name}})


@torch.no_grad()
def _crop_times(fast: bool) -> dict[int, float]:
    recipe = recipe_types()["han-visual"](detector="han-visual")
    detector = accelerate(build(recipe, choose_device("cpu"))) if fast else implementation(recipe)(recipe)
    detector.eval().load_pretrained()
    times = {}
    for size, tries in ((1, 30), (32, 3)):
        images = torch.rand(size, 3, 224, 224)
        runs = [timed(detector.score, Batch(images, images, torch.zeros(size)))[0] for _ in range(tries + 1)]
        times[size] = 1000 * statistics.median(runs[1:]) / size
    return times


def save_multimodal(folder: Path) -> None:
    """With both branches in use, and no training."""
    sync, han = (recipe_types()[name] for name in ("av-sync", "han-multimodal"))
    device, parents = choose_device("cpu"), {}
    with halves(extracted(folder)) as (train, val):
        parents["sync_from"] = build(sync(detector="av-sync"), device)
        recipe = han.model_validate({"detector": "han-multimodal", "sync_from": "sync", "epochs": 0})
        detector, facts = fit(recipe, train.at_most(24), val.at_most(8), 0, device, parents)
    how = Preprocessing(faces=FaceSettings(), frames=Sampling(), transcode_crf=23)
    save_model(folder / "model", detector, facts | {"preprocessing": how.model_dump(mode="json")})
