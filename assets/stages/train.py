"""Trains a run's models: one per seed, and per fold unless it pretrains."""

import shutil
from itertools import product
from pathlib import Path

import torch

from assets.code import code_of
from assets.runs import Run
from assets.splits import read_splits
from assets.study import Study
from assets.workspace import Workspace
from detectors.crops import Crops, open_crops
from detectors.hardware import choose_device
from detectors.recipe import Recipe
from detectors.saving import CARD, load_model, read_card, save_model
from detectors.training import fit
from operadata.files import digest, replacing, write_json
from operadata.progress import progress, say


def run(workspace: Workspace, study: Study, run: Run) -> None:
    recipe, protocol = study.recipes[run.recipe], study.protocols[run.protocol]
    device = choose_device(study.compute.device)
    clips = read_splits(workspace, run.protocol, run.training)
    folds = sorted(map(int, clips["fold"].unique())) if run.per_fold else [0]
    clips = clips[(clips["split"] != "test") & clips["fold"].isin(folds)]
    folders = {name: workspace.data(name) for name in run.training}
    with (
        open_crops(folders, clips, protocol.frames.name, workspace.cache("spool")) as crops,
        replacing(workspace.model(run.name)) as out,
    ):
        for seed, fold in progress(list(product(protocol.seeds, folds)), run.name, "model"):
            train, val = (
                crops.of_clips(clips[(clips["fold"] == fold) & (clips["split"] == s)]) for s in ("train", "val")
            )
            parent = workspace.model(run.parent.name) / run.parent.member(seed, fold) if run.parent else None
            member = out / run.member(seed, fold)
            shutil.copytree(_trained(workspace.cache("train"), recipe, train, val, seed, device, parent), member)
            card = read_card(member) | {
                "recipe": recipe.model_dump(),
                "run": run.name,
                "protocol": run.protocol,
                "seed": seed,
                "fold": fold if run.per_fold else None,
                "trained_on": run.trained_on,
                "supervision": recipe.supervision,
                "pretraining": read_card(parent)["pretraining"] if parent else recipe.weights or "none",
                "preprocessing": {
                    "faces": study.faces.model_dump(exclude={"models"}),
                    "frames": protocol.frames.model_dump(),
                },
            }
            write_json(member / CARD, card)
            auc = "undefined" if card["val_auc"] is None else f"{card['val_auc']:.3f}"
            say(f"{member.name}: {card['train_crops']} crops, epoch {card['epoch']} kept, validation AUC {auc}")


def _trained(
    cache: Path, recipe: Recipe, train: Crops, val: Crops, seed: int, device: torch.device, parent: Path | None
) -> Path:
    """The folder of this model in the cache. No model is trained twice, and an interrupted one resumes."""
    code = code_of(fit.__module__, save_model.__module__, *recipe.modules).fingerprint()
    start = read_card(parent)["sha256"] if parent else None
    settings = recipe.model_dump(exclude={"train_on", "start_from"})
    folder = cache / digest(
        settings, train.digest("label"), val.digest("label", "group"), seed, start, code, device.type
    )
    if not folder.exists():
        checkpoint = folder.with_suffix(".checkpoint")
        save_model(
            folder, *fit(recipe, train, val, seed, device, load_model(parent, device) if parent else None, checkpoint)
        )
        checkpoint.unlink(missing_ok=True)
    return folder
