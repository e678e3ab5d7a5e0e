"""Trains a run's models: one for each seed and fold, or one for each seed if the recipe only pretrains."""

import json
import shutil
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from assets.graph.stage import FACE_MODELS
from assets.stages.shared.devices import preload, run_on_devices
from assets.stages.shared.splits import read_splits
from assets.study.parameters import Study
from assets.study.params_file import read_yaml
from assets.study.runs import Run
from assets.study.workspace import CODE, CURVES, NOT_RUN, Workspace
from assets.versioning.fingerprints import VERSIONS, detector_version, provenance
from detectors.base import NotRun, implementation
from detectors.data.crop_store import open_crops
from detectors.data.crops import Crops
from detectors.deploy.cards import CARD, read_card
from detectors.deploy.footage_quality import QUALITY, quality_ranges
from detectors.deploy.model_card import README, model_card
from detectors.deploy.saving import load_model, save_model
from detectors.engine.costs import measure_costs, peak_memory_mb
from detectors.engine.devices import choose_device, uses_bfloat16
from detectors.engine.training import fit
from detectors.recipe import Recipe
from detectors.weights import fetch_weights
from operadata.clips import REAL
from operadata.common.cache import Cache
from operadata.common.files import atomic_write, digest, write_json, write_text
from operadata.common.progress import say
from operadata.common.spreadsheets import csv_text
from operadata.common.tables import read_table
from operadata.settings import Preprocessing

MODEL, COSTS, LAST = "model", "costs.json", "last.checkpoint"
"""The contents of an entry of the training cache."""
Member = tuple[int, int]
"""The seed and the fold of one model."""


def run(workspace: Workspace, study: Study, run: Run) -> None:
    members = run.members(study)
    preload(study.recipes[run.recipe], "sklearn.linear_model", "torch._dynamo")  # Optimisers import the latter.
    results = run_on_devices(workspace, study.compute, partial(_train_member, workspace, study, run), members)
    cards: dict[str, dict[str, Any]] = {}
    not_run, quality = {}, cache(partial(_quality, workspace, study, run))
    with atomic_write(workspace.model(run.name)) as out:
        for (seed, fold), result in zip(members, results, strict=True):
            name = run.member(seed, fold)
            if isinstance(result, str):
                not_run[name] = result
                continue
            shutil.copytree(result / MODEL, out / name)
            cards[name] = read_card(result / MODEL) | _provenance(workspace, study, run, seed, fold)
            cards[name]["quality"] = quality(fold)
            write_json(out / name / CARD, cards[name])
            write_text(out / name / README, model_card({name: cards[name]}))
        curves = [[name, row["epoch"], row["loss"], row["val_auc"]] for name in cards for row in cards[name]["history"]]
        write_text(out / CURVES, csv_text(["model", "epoch", "loss", "val_auc"], curves))
        if cards:
            write_text(out / README, model_card(cards))
        if not_run:
            write_json(out / NOT_RUN, not_run)
    costs = [json.loads((result / COSTS).read_bytes()) for result in results if isinstance(result, Path)]
    write_json(workspace.costs(run.name), costs)


def _train_member(workspace: Workspace, study: Study, run: Run, member: Member) -> Path | str:
    """Trains one model, and returns its cache entry or the reason why it was not trained."""
    (seed, fold), recipe, protocol = member, study.recipes[run.recipe], study.protocols[run.protocol]
    device = choose_device(study.compute.device)
    clips = _fold_clips(workspace, run, fold)
    if recipe.one_class:
        clips = clips[(clips["split"] == "val") | (clips["label"] == REAL)]
    folders = {name: workspace.data(name) for name in run.training}
    parents = _parent_folders(workspace, run, seed, fold)
    with open_crops(folders, clips, protocol.frames.name, workspace.cache("crops"), recipe.reads_windows) as crops:
        train, val = (crops.of_clips(clips[clips["split"] == split]) for split in ("train", "val"))
        val = val.eval_subset(protocol.scored_crops, protocol.balanced)
        try:
            entry = _trained(workspace, recipe, train, val, seed, device, parents, _has_twin(study, run))
        except NotRun as reason:
            say(f"{run.member(seed, fold)}: not trained, because {reason}")
            return str(reason)
    card = read_card(entry / MODEL)
    auc = "undefined" if card["val_auc"] is None else f"{card['val_auc']:.3f}"
    kept = f"epoch {card['epoch']} kept ({card['epoch_rule']})"
    say(f"{run.member(seed, fold)}: {kept}, validation AUC {auc}", *card["notes"])
    return entry


def _fold_clips(workspace: Workspace, run: Run, fold: int) -> pd.DataFrame:
    """Returns the fold's training and validation clips."""
    clips = read_splits(workspace, run.protocol, run.training)
    return clips[(clips["split"] != "test") & (clips["fold"] == fold)]


def _quality(workspace: Workspace, study: Study, run: Run, fold: int) -> dict[str, list[float]]:
    """Returns the range of picture quality in the fold's training and validation clips, for `predict`."""
    clips = _fold_clips(workspace, run, fold)
    if study.recipes[run.recipe].one_class:
        clips = clips[clips["label"] == REAL]
    crops = pd.concat(
        read_table(workspace.data(name) / "frames", ["clip_id", *QUALITY]).assign(dataset=name) for name in run.training
    )
    return quality_ranges(crops.merge(clips[["dataset", "clip_id"]]))


def _twin(recipe: Recipe) -> Recipe:
    """Returns the recipe that differs only in keeping the last epoch instead of the best, or the reverse."""
    return recipe.model_copy(update={"choose_epoch": not recipe.choose_epoch})


def _has_twin(study: Study, run: Run) -> bool:
    recipe = study.recipes[run.recipe]
    others = [study.recipes[name].model_dump() for name in study.runs[run.protocol]]
    return recipe.trains and _twin(recipe).model_dump() in others


def _parent_folders(workspace: Workspace, run: Run, seed: int, fold: int) -> dict[str, Path]:
    named = {key: workspace.model(parent.name) / parent.member(seed, fold) for key, parent in run.parents.items()}
    return {key: folder for key, folder in named.items() if folder.exists()}


def _trained(
    workspace: Workspace,
    recipe: Recipe,
    train: Crops,
    val: Crops,
    seed: int,
    device: torch.device,
    parents: Mapping[str, Path],
    has_twin: bool,
) -> Path:
    """Returns the model's cache entry. A missing or damaged one is trained first, from its checkpoint if it has one.

    Twins share one training: the one that selects an epoch stores its last checkpoint, and the other resumes from it.
    """
    code = VERSIONS["train"], detector_version(recipe)
    starts = {key: read_card(folder)["sha256"] for key, folder in parents.items()}
    settings = recipe.model_dump(exclude={"train_on", "start_from", *recipe.parents}), recipe.train_on == "both"
    data = train.digest("label", "clip_id", "source", "group"), val.digest("label", "clip_id", "group")
    pretrained = None if "start_from" in parents else fetch_weights(recipe, workspace.root, workspace.cache("weights"))
    stores_last = has_twin and recipe.choose_epoch
    bfloat16 = uses_bfloat16(device, implementation(recipe).half_precision)
    key = digest(settings, data, seed, starts, pretrained, code, device.type, bfloat16, stores_last)
    checkpoint = workspace.cache("train") / f"{key}.checkpoint"

    def build(entry: Path) -> None:
        if has_twin and not stores_last and not checkpoint.exists():
            shared = _trained(workspace, _twin(recipe), train, val, seed, device, parents, has_twin)
            shutil.copyfile(shared / LAST, checkpoint)
        models = {name: load_model(parent, device) for name, parent in parents.items()}
        detector, facts = fit(recipe, train, val, seed, device, models, checkpoint, stores_last)
        spent = {
            "training_s": sum(facts.pop("seconds").values()),
            "epochs": len(facts["history"]),
            "updates": facts["history"][-1]["updates"] if facts["history"] else 0,
            "memory_mb": peak_memory_mb(device),
            "precision": "bfloat16" if uses_bfloat16(device, detector.half_precision) else "float32",
            "versions": provenance(),
        }
        write_json(entry / COSTS, measure_costs(detector, val) | spent)
        save_model(entry / MODEL, detector, facts)
        if stores_last:
            checkpoint.replace(entry / LAST)

    entry = Cache(workspace.cache("train")).get_or_build(key, build)
    checkpoint.unlink(missing_ok=True)
    return entry


def _provenance(workspace: Workspace, study: Study, run: Run, seed: int, fold: int) -> dict[str, Any]:
    recipe, start = study.recipes[run.recipe], _parent_folders(workspace, run, seed, fold).get("start_from")
    return {
        "recipe": recipe.model_dump(),
        "run": run.name,
        "protocol": run.protocol,
        "seed": seed,
        "fold": fold if run.per_fold else None,
        "trained_on": run.trained_on,
        "validated_on": list(run.training),
        "rendered": any(study.datasets[name].render for step in run.lineage for name in step.training),
        "supervision": recipe.supervision,
        "pretraining": read_card(start)["pretraining"] if start else recipe.weights or "none",
        "preprocessing": _preprocessing(workspace, study, run).model_dump(mode="json"),
    }


def _preprocessing(workspace: Workspace, study: Study, run: Run) -> Preprocessing:
    """Returns how crops were made for the run's first target dataset, so that prediction can do the same."""
    roles = study.protocols[run.protocol].roles(study.datasets)
    name = min(run.training, key=lambda name: roles[name] != "target")
    protocols = [key for key, protocol in study.protocols.items() if name in protocol.roles(study.datasets)]
    return Preprocessing(
        faces=study.faces.model_copy(update={"models": Path(study.faces.models).name}),
        face_models_hash=read_yaml(workspace.root / CODE).get(FACE_MODELS),
        frames=study.protocols[run.protocol].frames,
        scored_crops=study.protocols[run.protocol].scored_crops,
        extracted=list(study.samplings(protocols)),
        transcode_crf=study.forging.crf if study.datasets[name].built else None,
    )
