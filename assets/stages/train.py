"""Trains a run's models: one per seed, and per fold unless it pretrains."""

import shutil
from collections.abc import Mapping
from itertools import product
from pathlib import Path

import torch

from assets.code import code_of
from assets.runs import Run
from assets.splits import read_splits
from assets.study import Study
from assets.workspace import CURVES, NOT_RUN, Workspace
from detectors.crops import Crops
from detectors.hardware import choose_device
from detectors.recipe import Recipe
from detectors.saving import CARD, load_model, read_card, save_model
from detectors.spool import open_crops
from detectors.training import NothingToRead, fit
from operadata.files import digest, replacing, write_json, write_text
from operadata.inventory import csv_text
from operadata.progress import progress, say


def run(workspace: Workspace, study: Study, run: Run) -> None:
    recipe, protocol = study.recipes[run.recipe], study.protocols[run.protocol]
    device = choose_device(study.compute.device)
    clips = read_splits(workspace, run.protocol, run.training)
    folds = sorted(map(int, clips["fold"].unique())) if run.per_fold else [0]
    clips = clips[(clips["split"] != "test") & clips["fold"].isin(folds)]
    folders = {name: workspace.data(name) for name in run.training}
    curves, not_run = [], {}
    with (
        open_crops(folders, clips, protocol.frames.name, workspace.cache("spool"), recipe.reads_windows) as crops,
        replacing(workspace.model(run.name)) as out,
    ):
        for seed, fold in progress(list(product(protocol.seeds, folds)), run.name, "model"):
            train, val = (
                crops.of_clips(clips[(clips["fold"] == fold) & (clips["split"] == s)]) for s in ("train", "val")
            )
            named = {
                key: workspace.model(parent.name) / parent.member(seed, fold) for key, parent in run.parents.items()
            }
            parents = {key: folder for key, folder in named.items() if folder.exists()}
            member = out / run.member(seed, fold)
            try:
                shutil.copytree(_trained(workspace.cache("train"), recipe, train, val, seed, device, parents), member)
            except NothingToRead as reason:
                not_run[member.name] = str(reason)
                say(f"{member.name}: not trained, because {reason}")
                continue
            start = parents.get("start_from")
            card = read_card(member)
            card |= {
                "recipe": recipe.model_dump(),
                "run": run.name,
                "protocol": run.protocol,
                "seed": seed,
                "fold": fold if run.per_fold else None,
                "trained_on": run.trained_on,
                "supervision": recipe.supervision,
                "pretraining": read_card(start)["pretraining"] if start else recipe.weights or "none",
                "preprocessing": {
                    "faces": study.faces.model_dump(exclude={"models"}),
                    "frames": protocol.frames.model_dump(),
                },
            }
            write_json(member / CARD, card)
            curves += [[member.name, row["epoch"], row["loss"], row["val_auc"]] for row in card["history"]]
            auc = "undefined" if card["val_auc"] is None else f"{card['val_auc']:.3f}"
            say(f"{member.name}: epoch {card['epoch']} kept, validation AUC {auc}", *card["notes"])
        write_text(out / CURVES, csv_text(["model", "epoch", "loss", "val_auc"], curves))
        if not_run:
            write_json(out / NOT_RUN, not_run)


def _trained(
    cache: Path, recipe: Recipe, train: Crops, val: Crops, seed: int, device: torch.device, parents: Mapping[str, Path]
) -> Path:
    """The folder of this model in the cache. No model is trained twice, and an interrupted one resumes."""
    code = code_of(fit.__module__, save_model.__module__, *recipe.modules).fingerprint()
    starts = {key: read_card(folder)["sha256"] for key, folder in parents.items()}
    settings = recipe.model_dump(exclude={"train_on", "start_from", *recipe.parents})
    data = train.digest("label", "clip_id", "source"), val.digest("label", "clip_id", "group")
    folder = cache / digest(settings, data, seed, starts, code, device.type)
    if not folder.exists():
        checkpoint = folder.with_suffix(".checkpoint")
        models = {key: load_model(parent, device) for key, parent in parents.items()}
        save_model(folder, *fit(recipe, train, val, seed, device, models, checkpoint))
        checkpoint.unlink(missing_ok=True)
    return folder
