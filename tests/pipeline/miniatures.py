"""The paper study's first half on rendered copies of its datasets."""

import shutil
import sys
from itertools import count
from pathlib import Path

import cv2

from operabench.commands.add import add
from operadata.media.writer import write_video
from operadata.rendering import performance
from tests.layouts import trees
from tests.workspaces import new_workspace, template

LAYOUTS = ("faceforensics", "celeb-df", "wilddeepfake", "deeperforensics")
NOT_REAL = ("manipulated", "synthesis", "fake")


def film(path, number, seconds, fake=False, sound=True):
    take = performance("plain", 7, number, seconds)
    images = [cv2.blur(image, (3, 3)) if fake else image for image, _ in take.frames()]
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".png":
        cv2.imwrite(str(path), images[0][..., ::-1])
    else:
        write_video(path, images, take.sound if sound else None)


def han_workspace(folder, shrink, conditions):
    """In `folder/study`, which must then be the current directory for `add_miniatures`."""
    checkout = folder / "generator"
    (checkout / "gfpgan/weights").mkdir(parents=True)
    trees.put(checkout / "checkpoints", ["wav2lip_gan.pth", "SadTalker_V0.0.2_256.safetensors"])
    shutil.copy(Path(__file__).parents[1] / "forging/stand_in.py", checkout / "inference.py")
    params = template("paper")
    budget = {"size": 64, "epochs": 1, "epoch_size": 4, "batch": 4}
    params |= {
        "faces": {"detector": "given"},
        "generators": {key: {"checkout": str(checkout), "python": sys.executable} for key in params["generators"]},
        "protocols": {"han": params["protocols"]["han"] | {"frames": {"count": 2}, "seeds": [0]}},
        "recipes": {name: shrink(recipe | budget) for name, recipe in params["recipes"].items()},
        "runs": {"han": params["runs"]["han"]},
        "conditions": params["conditions"] | conditions,
    }
    return new_workspace(folder / "study", params)


def add_miniatures(folder):
    numbers = count(10)

    def write(path):
        film(path, next(numbers), 0.2, any(word in str(path) for word in NOT_REAL), sound=False)

    for name in LAYOUTS:
        add(name, trees.BUILDERS[name](folder / name, write), None, None, None, False, [])
    for number in range(4):
        film(folder / "opera" / f"singer-{number}" / "aria.mp4", number, 1.2)
    add("opera", folder / "opera", None, None, None, False, [])
