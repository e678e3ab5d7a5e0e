"""Builds the paper study on tiny rendered datasets that have the public datasets' layouts."""

import shutil
import sys
from itertools import count
from pathlib import Path

import cv2

from operabench.commands.add import add
from operadata.media.writer import write_video
from sample_footage import performance
from tests.detectors.training import recipe_of
from tests.operadata.layouts import trees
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
    """Makes a workspace for Han's half of the study in `folder/study`. Change into it to call `add_miniatures`."""
    checkout = folder / "generator"
    (checkout / "gfpgan/weights").mkdir(parents=True)
    trees.put(checkout / "checkpoints", ["wav2lip_gan.pth", "SadTalker_V0.0.2_256.safetensors"])
    shutil.copy(Path(__file__).parent / "operadata/forgers/stand_in.py", checkout / "inference.py")
    params = template("paper")
    one_class = params["runs"]["sdda-ff"]
    budget = {"size": 64, "epochs": 1, "epoch_size": 4, "batch": 4}
    params |= {
        "faces": {"detector": "given"},
        "generators": {key: {"checkout": str(checkout), "python": sys.executable} for key in ("wav2lip", "sadtalker")},
        "protocols": {"han": params["protocols"]["han"] | {"frames": {"count": 2}, "seeds": [0]}},
        "recipes": {
            name: shrink(recipe | budget) for name, recipe in params["recipes"].items() if name not in one_class
        },
        "ablations": {name: recipes for name, recipes in params["ablations"].items() if recipes[0] not in one_class},
        "runs": {"han": params["runs"]["han"]},
        "papers": {"han": params["papers"]["han"]},
        "conditions": params["conditions"] | conditions | {"clean_only": []},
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


def sdda_workspace(folder, monkeypatch, recipes=None):
    """Makes a workspace for SDDA's half of the study, with these recipes or all, and adds its five datasets."""
    params = template("paper")
    recipes = recipes or params["runs"]["sdda-ff"]
    protocols = {name: protocol | {"seeds": [0]} for name, protocol in params["protocols"].items() if name != "han"}

    rows = params["papers"]["sdda"]
    if recipes != params["runs"]["sdda-ff"]:
        rows = {"full": "sdda", "baselines": {row: name for row, name in rows["baselines"].items() if name in recipes}}

    def shrunk(recipe):
        own = {key: value for key, value in recipe.items() if key != "epochs" or not value}
        if recipe["detector"] == "repdfd":
            return recipe | {"clip_weights": "absent.safetensors"}
        return recipe_of(recipe["detector"], epoch_size=4, batch=4).model_dump() | own

    del params["datasets"]["forgerynet"]["options"]["one_in"]  # The miniature has too few images to thin.
    params |= {
        "faces": {"detector": "given"},
        "protocols": protocols,
        "recipes": {name: shrunk(params["recipes"][name]) for name in recipes},
        "runs": dict.fromkeys(protocols, recipes),
        "conditions": {"families": ["jpeg"]},
        "ablations": {name: own for name, own in params["ablations"].items() if set(own) <= set(recipes)},
        "papers": {"sdda": rows},
    }
    workspace, numbers = new_workspace(folder / "study", params), count(10)
    monkeypatch.chdir(workspace.root)

    def write(path):
        film(path, next(numbers), 0.08, any(word in str(path) for word in NOT_REAL), sound=False)

    people = range(7)
    pairs = {split: [f"{2 * n:03}", f"{2 * n + 1:03}"] for n, split in enumerate(("train", "val", "test"))}
    trees.faceforensics(folder / "faceforensics", write, pairs=pairs)
    more = [f"original_sequences/youtube/c23/videos/{n:03}.mp4" for n in range(6, 14)]
    more += [f"manipulated_sequences/Deepfakes/c23/videos/{n:03}_{n ^ 1:03}.mp4" for n in range(6, 14)]
    trees.put(folder / "faceforensics", more, write)
    trees.celeb_df(folder / "celeb-df", write)
    more = [f"Celeb-real/id{n}_0000.mp4" for n in range(2, 14)] + [
        f"Celeb-synthesis/id{n}_id{n ^ 1}_0000.mp4" for n in range(2, 14)
    ]
    trees.put(folder / "celeb-df", more, write)
    trees.put(folder / "ffhq", [f"images1024x1024/00000/{n:05}.png" for n in range(12)], write)
    for part in ("real_train", "fake_train"):
        for n in people:
            trees.put_tar(folder / f"wilddeepfake/{part}/{n + 1}.tar.gz", [f"{n + 1}/{part[:4]}/1/0.png"], write)
    stills = {
        f"{kind}/{kind}-{n}/frame1.png": labels for n in people for kind, labels in (("17", "0 0 0"), ("2", "1 2 11"))
    }
    trees.put(folder / "forgerynet/Training/image/train_release", stills, write)
    trees.put_text(
        folder / "forgerynet/Training/image_list.txt", "".join(f"{name} {labels}\n" for name, labels in stills.items())
    )
    for name in ("faceforensics", "celeb-df", "ffhq", "wilddeepfake", "forgerynet"):
        add(name, folder / name, None, None, None, False, [])
    return workspace
