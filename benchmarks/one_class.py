"""SDDA's long trial, against its untrained control and the baselines. docs/results.md gives the command.

The people are divided into thirds. Each seed tests on another third, so every person is tested once.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.intervals import resampled, with_interval
from detectors.data.crop_store import open_crops
from detectors.data.crops import Crops
from detectors.engine.devices import choose_device
from detectors.engine.scoring import score_crops
from detectors.engine.training import fit
from detectors.recipe import recipe_types
from operadata.settings import Sampling

SEEDS, SAMPLING = 3, Sampling(every=10, windows=False)
BUDGET = {"updates": 2000, "validations": 5, "patience": None}
RECIPES: dict[str, dict[str, Any]] = {
    "sdda": {"detector": "sdda"} | BUDGET,
    "sdda-untrained": {"detector": "sdda", "updates": 0},
    "sdda-resnet": {"detector": "sdda", "targets": "resnet18.a1_in1k"} | BUDGET,
}
TERMS = ("distance", "prediction_error")


def split(crops: Crops, seed: int) -> Iterator[Crops]:
    """Yields the training, validation and test crops: a half, a sixth and a third of the people."""
    people = np.random.default_rng(0).permutation(sorted(set(crops.rows["identity"])))
    sixths = (crops.rows["identity"].map({name: place for place, name in enumerate(people)}) + 2 * seed) % 6
    return (crops.where(sixths.isin(part)) for part in ((3, 4, 5), (2,), (0, 1)))


def trial(name: str, crops: Crops, seed: int, checkpoint: Path) -> Iterator[pd.DataFrame]:
    """Trains once, and yields the test scores of the chosen epoch, the last, and for SDDA the last made two-sided."""
    values, (train, val, test) = RECIPES[name], split(crops, seed)
    variants: dict[str, dict[str, bool]] = {"chosen": {}, "last": {"choose_epoch": False}}
    if values["detector"] == "sdda":
        variants["last, two-sided"] = {"choose_epoch": False, "two_sided": True}
    for variant, changes in variants.items():
        recipe = recipe_types()[values["detector"]].model_validate(values | changes)
        detector, facts = fit(recipe, train, val, seed, choose_device("auto"), None, checkpoint, checkpoint_last=True)
        print(
            name, seed, variant, {key: facts[key] for key in ("updates", "val_auc", "watched", "seconds")}, flush=True
        )
        scores = test.rows[["clip_id", "identity", "label"]].join(score_crops(detector, test))
        yield scores.assign(recipe=name, variant=variant, seed=seed)


def report(scores: pd.DataFrame) -> Iterator[str]:
    """Yields each row's AUCs, averaged over the seeds, and its frame AUC's paired difference from SDDA's."""

    def auc(rows: pd.DataFrame, column: str = "score") -> np.ndarray:
        return resampled([table.assign(score=table[column]) for _, table in rows.groupby("seed")])

    for (name, variant), rows in scores.groupby(["recipe", "variant"]):
        videos = rows.groupby(["seed", "identity", "clip_id", "label"])["score"].mean().reset_index()
        figures = {"frame": auc(rows), "video": auc(videos)}
        figures["SDDA minus it"] = auc(scores.query("recipe == 'sdda' and variant == @variant")) - figures["frame"]
        figures |= {term: auc(rows, term) for term in TERMS if rows[term].notna().all()}
        yield f"{name}, {variant}: " + "; ".join(f"{what} {with_interval(each)}" for what, each in figures.items())


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.one_class", description=__doc__)
    parser.add_argument("tables", type=Path, help="an extracted dataset, with every tenth frame")
    parser.add_argument("out", type=Path, help="the folder for the scores. Recipes that have theirs are skipped")
    parser.add_argument("recipes", nargs="*", default=list(RECIPES))
    options = parser.parse_args()
    options.out.mkdir(exist_ok=True)
    clips = pd.read_parquet(options.tables / "clips.parquet").assign(dataset="trial", group=lambda c: c["identity"])
    with (
        tempfile.TemporaryDirectory() as folder,
        open_crops({"trial": options.tables}, clips, SAMPLING.name, Path(folder)) as crops,
    ):
        for name in options.recipes:
            if not (file := options.out / f"{name}.parquet").exists():
                each = (trial(name, crops.of_clips(clips), s, Path(folder, f"{name}-{s}")) for s in range(SEEDS))
                pd.concat(table for tables in each for table in tables).to_parquet(file, index=False)
    if (options.out / "sdda.parquet").exists():
        print(*report(pd.concat(map(pd.read_parquet, options.out.glob("*.parquet")), ignore_index=True)), sep="\n")


if __name__ == "__main__":
    main()
