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
import yaml

from benchmarks.intervals import resampled, with_interval
from detectors.data.crop_store import open_crops
from detectors.data.crops import Crops
from detectors.engine.devices import choose_device
from detectors.engine.scoring import score_crops
from detectors.engine.training import fit
from detectors.recipe import recipe_types
from operadata.settings import Sampling

SEEDS, SAMPLING, SCORED_CROPS = 3, Sampling(every=10, windows=False), 4
RECIPES = ("sdda", "sdda-untrained", "diffusion-ad", "anogan", "reverse-distillation")
"""The baselines are the three with the best validation AUC in the quick study of the dubbing set."""
TEMPLATES = Path(__file__).parents[1] / "operabench/templates"
TERMS = ("distance", "prediction_error")


def split(crops: Crops, seed: int) -> Iterator[Crops]:
    """Yields the training, validation and test crops: a half, a sixth and a third of the people."""
    people = np.random.default_rng(0).permutation(sorted(set(crops.rows["identity"])))
    sixths = (crops.rows["identity"].map({name: place for place, name in enumerate(people)}) + 2 * seed) % 6
    yield crops.where(sixths >= 3)
    yield from (crops.where(sixths.isin(part)).thinned(SCORED_CROPS) for part in ((2,), (0, 1)))


def with_budget(study: str, name: str, updates: int) -> dict[str, Any]:
    """Returns the study's recipe with this budget and no early stopping. A recipe that does not train is unchanged."""
    values = yaml.safe_load((TEMPLATES / f"{study}.yaml").read_text())["recipes"][name]
    if values.get("epochs") == 0:
        return values
    kept = {key: value for key, value in values.items() if key not in ("epochs", "epoch_size")}
    return kept | {"updates": updates, "validations": 5, "patience": None}


def trial(name: str, values: dict[str, Any], crops: Crops, seed: int, checkpoint: Path) -> Iterator[pd.DataFrame]:
    """Trains once, and yields the test scores of the chosen epoch, the last, and for SDDA the last made two-sided."""
    train, val, test = split(crops, seed)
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
    parser.add_argument("recipes", nargs="*", default=RECIPES)
    parser.add_argument("--study", choices=("paper", "quick"), default="paper", help="whose recipes give the sizes")
    parser.add_argument("--updates", type=int, default=2000)
    options = parser.parse_args()
    (out := options.out / f"{options.study}-{options.updates}").mkdir(parents=True, exist_ok=True)
    clips = pd.read_parquet(options.tables / "clips.parquet").assign(dataset="trial", group=lambda c: c["identity"])
    with (
        tempfile.TemporaryDirectory() as folder,
        open_crops({"trial": options.tables}, clips, SAMPLING.name, Path(folder)) as crops,
    ):
        for name in options.recipes:
            if not (file := out / f"{name}.parquet").exists():
                values, labelled = with_budget(options.study, name, options.updates), crops.of_clips(clips)
                each = (trial(name, values, labelled, seed, Path(folder, f"{name}-{seed}")) for seed in range(SEEDS))
                pd.concat(table for tables in each for table in tables).to_parquet(file, index=False)
    if (out / "sdda.parquet").exists():
        print(*report(pd.concat(map(pd.read_parquet, out.glob("*.parquet")), ignore_index=True)), sep="\n")


if __name__ == "__main__":
    main()
