"""Han's detectors at their full size: the speed of scoring crops, and of `operabench predict`."""

import statistics
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks.common import PACK, afresh, command, filmed, timed
from benchmarks.crops import extracted, halves
from detectors.base import build, implementation
from detectors.data.batch import Batch
from detectors.deploy.saving import save_model
from detectors.engine.devices import choose_device
from detectors.engine.onnx_runtime import accelerate
from detectors.engine.training import fit
from detectors.recipe import recipe_types
from operadata.settings import FaceSettings, Preprocessing, Sampling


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
