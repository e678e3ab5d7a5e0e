"""Times training on a GPU beside the plain loop: `python -m benchmarks.gpu`. It needs no download and no footage."""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

from benchmarks.plain_training import train_plainly
from detectors.check.data import generated_splits
from detectors.check.recipes import offline_parameters
from detectors.engine.costs import hardware
from detectors.engine.devices import choose_device
from detectors.engine.training import fit
from detectors.recipe import recipe_types

CASES = (("sdda", 128), ("han-visual", 32), ("han-visual", 128))
CROPS, WARM_UP_UPDATES = 25_600, 4


def speed(name: str, batch: int, plain: bool) -> float:
    """Returns the crops a second of one epoch. A short training before it starts CUDA and its libraries."""
    with generated_splits() as data, tempfile.TemporaryDirectory() as folder:
        for count in (WARM_UP_UPDATES * batch, CROPS):
            budget = {"batch": batch, "epochs": 1, "epoch_size": count, "choose_epoch": False}
            recipe = recipe_types()[name].model_validate(offline_parameters(name, tiny=False) | budget)
            if plain:
                seconds = train_plainly(recipe, data.train, Path(folder), torch.device("cuda"))[1]
            else:
                seconds = fit(recipe, data.train, data.val, 0, choose_device("cuda"))[1]["seconds"]["epochs"]
    return CROPS / seconds


if __name__ == "__main__":
    print(f"{hardware(choose_device('cuda'))}; torch {torch.__version__}; crops a second")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, batch in CASES:
            plain, ours = (pool.submit(speed, name, batch, side).result() for side in (True, False))
            print(f"{name}, batch {batch}: {plain:.0f} plain, {ours:.0f} ours, {ours / plain:.2f}x", flush=True)
