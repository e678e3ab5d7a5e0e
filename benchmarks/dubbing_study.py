"""Makes the workspace behind docs/results.md: the `quick` study on the dubbing set, tested on the held-out people."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from assets.study.params_file import edit_params
from benchmarks.common import PACK, SHARED
from benchmarks.dubbing import HELD_OUT, people
from detectors.data.conditions import TRAINED
from operadata.identities.tracked import BLOCK_COLUMNS

DATASET, PARTS = "dubbing", 3
PROTOCOL = {"split": {"folds": PARTS, "rotate": False, "val": 0.5}, "scored_crops": 4, "seeds": [0, 1]}
"""A claim needs two seeds. One fold and few crops pay for the second."""


def shorten(study: Any) -> None:
    """Changes what is scored, and lets Han's stages A and B train on the only dataset. No budget changes."""
    for protocol in study["protocols"].values():
        protocol |= PROTOCOL
    study["protocols"]["main"]["frames"] = {"count": 8}
    study["conditions"] |= {"families": list(TRAINED), "family_levels": {}, "attacks": []}
    for recipe in study["recipes"].values():
        if recipe.get("train_on") == "pretrain":
            recipe["train_on"] = "target"


def place_people(blocks: Path) -> None:
    """Gives the held-out people the blocks of the tested part, and deals the others into the other two parts."""
    table = people().sort_values(["collection", "identity"])
    held_out = table["fold"] == HELD_OUT
    place = table.groupby(held_out).cumcount()
    table["block"] = np.where(held_out, PARTS * place, PARTS * (place // 2) + 1 + place % 2)
    table = table.assign(dataset=DATASET, clip_id="", group=f"{DATASET}/" + table["identity"])
    table[BLOCK_COLUMNS].to_csv(blocks, index=False)


def main(workspace: Path) -> None:
    operabench = [sys.executable, "-m", "operabench"]
    subprocess.run([*operabench, "init", workspace, "--study", "quick", "--face-models", PACK], check=True)
    subprocess.run([*operabench, "add", DATASET, SHARED / "data" / DATASET, "--transcode"], cwd=workspace, check=True)
    edit_params(workspace / "params.yaml", shorten)
    place_people(workspace / "blocks.csv")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
