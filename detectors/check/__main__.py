"""Checks that every detector trains, scores, repeats and agrees with the CPU, and prints its speed."""

import argparse
import sys
import tempfile
import time
import traceback
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from detectors.base import Detector
from detectors.check.data import Splits, generated_splits
from detectors.check.recipes import checked_detectors, offline_recipe
from detectors.data.conditions import ATTACK, Condition
from detectors.data.loading import CPU
from detectors.deploy.saving import load_model, save_model
from detectors.engine.costs import hardware
from detectors.engine.devices import choose_device
from detectors.engine.scoring import score_crops
from detectors.engine.training import fit
from operadata.common.errors import InputError

TOLERANCE = 1e-3
"""The largest difference from the CPU's scores: relative, or absolute for scores under 1."""
TIME_LIMIT_S = 8 * 60
"""No detector is started after this, so that the command ends within ten minutes."""
UPDATES = {"tiny": 2, "full": 24}
SCORED_COPIES = {"tiny": 1, "full": 16}


def main(arguments: Sequence[str] | None = None) -> int:
    """Prints one line for each detector, and returns 0 only if every one of them passed."""
    parser = argparse.ArgumentParser("python -m detectors.check", description=__doc__)
    parser.add_argument("detectors", nargs="*", metavar="DETECTOR", help="by default, all")
    parser.add_argument("--device", choices=("cuda", "mps", "cpu"), default="cuda")
    parser.add_argument("--size", choices=UPDATES, help="of the networks; by default full on CUDA, and else tiny")
    options = parser.parse_args(arguments)
    if unknown := set(options.detectors) - set(checked_detectors()):
        parser.error(f"there is no detector {min(unknown)}. The detectors are: {', '.join(checked_detectors())}")
    deadline, device = time.monotonic() + TIME_LIMIT_S, choose_device(options.device)
    size, names = (
        options.size or ("full" if device.type == "cuda" else "tiny"),
        options.detectors or checked_detectors(),
    )
    print(f"{hardware(device)}; torch {torch.__version__}; {size} networks; speeds in crops a second")
    print(f"{'detector':22}{'training':>9}{'scoring':>9}{'vs CPU':>9}  result")
    passed = 0
    with generated_splits() as data:
        for name in names:
            figures, problem = "", "not checked, for lack of time. Check it by name"
            try:
                if time.monotonic() < deadline:
                    figures, problem = check(name, size, data, device)
            except ModuleNotFoundError as error:
                problem = f"not checked, because {error.name} is not installed"
            except Exception as error:  # One broken detector must not hide the results of the others.
                traceback.print_exc()
                problem = f"FAILED with {type(error).__name__}"
            print(f"{name:22}{figures:27}  {problem or 'ok'}", flush=True)
            passed += not problem
    print(f"{passed} of {len(names)} passed.")
    return int(passed < len(names))


def check(name: str, size: str, data: Splits, device: torch.device) -> tuple[str, str]:
    """Returns the detector's speeds and its difference from the CPU as table cells, and what failed, if anything."""
    # The first training and scoring also warm the device up, so the second ones are timed.
    first, _ = _trained(name, size, data, device)
    second, training_speed = _trained(name, size, data, device)
    many = replace(data.test, rows=data.test.rows.loc[np.tile(data.test.rows.index, SCORED_COPIES[size])].reset_index())
    expected = score_crops(first, many)
    started = time.perf_counter()
    repeated = score_crops(first, many)
    scoring_speed = len(many) / (time.perf_counter() - started)

    few = data.test.thinned(1)
    with tempfile.TemporaryDirectory() as folder:
        save_model(Path(folder, "model"), first, {})
        on_cpu = score_crops(load_model(Path(folder, "model"), CPU), few)["score"]
    difference = ((score_crops(first, few)["score"] - on_cpu).abs() / on_cpu.abs().clip(lower=1)).max()

    attacked = first.recipe.differentiable and not first.recipe.one_class
    attacks = [score_crops(first, few, Condition(ATTACK, 2)) for _ in range(2)] if attacked else []
    failures = {
        "training does not repeat": not all(
            map(torch.equal, first.state_dict().values(), second.state_dict().values())
        ),
        "scoring does not repeat": not expected.equals(repeated),
        "an attack does not repeat": attacked and not attacks[0].equals(attacks[1]),
        "its scores differ from the CPU's": not difference <= TOLERANCE,
    }
    problems = "; ".join(problem for problem, failed in failures.items() if failed)
    training = "-" if training_speed is None else f"{training_speed:.0f}"
    return f"{training:>9}{scoring_speed:9.0f}{difference:9.0e}", problems and f"FAILED: {problems}"


def _trained(
    name: str, size: str, data: Splits, device: torch.device, parent: bool = False
) -> tuple[Detector, float | None]:
    """Returns the trained detector, and its training speed if it made any update."""
    recipe = offline_recipe(name, size == "tiny", 1 if parent else UPDATES[size])
    parents = {key: _trained(recipe.parent_types(key)[0], size, data, device, True)[0] for key in recipe.parents}
    detector, facts = fit(recipe, data.train, data.val, 0, device, parents)
    return detector, facts["updates"] * recipe.batch / facts["seconds"]["epochs"] if recipe.trains else None


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        sys.exit(str(error))
