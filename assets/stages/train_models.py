"""Training some of a run's models into the cache, in whichever process was given them."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch

from assets.stages.shared.splits import read_splits
from assets.study.parameters import Study
from assets.study.runs import Run
from assets.study.workspace import Workspace
from assets.versioning.fingerprints import code_of
from detectors.base import NotRun
from detectors.data.crop_store import open_crops
from detectors.data.crops import Crops
from detectors.deploy.cards import read_card
from detectors.deploy.saving import load_model, save_model
from detectors.engine.costs import measure_costs, peak_memory_mb
from detectors.engine.devices import choose_device
from detectors.engine.training import fit
from detectors.recipe import Recipe
from detectors.weights import fetch_weights
from operadata.common.files import digest, write_json
from operadata.common.progress import progress, say

Member = tuple[int, int]
"""A seed and a fold."""


def train_members(workspace: Workspace, study: Study, run: Run, members: Sequence[Member]) -> list[Path | str]:
    """Each one's folder in the cache, or why it could not be trained."""
    recipe, protocol = study.recipes[run.recipe], study.protocols[run.protocol]
    device = choose_device(study.compute.device)
    clips = read_splits(workspace, run.protocol, run.training)
    clips = clips[(clips["split"] != "test") & clips["fold"].isin([fold for _, fold in members])]
    if recipe.one_class:
        clips = clips[(clips["split"] == "val") | (clips["label"] == 0)]
    folders = {name: workspace.data(name) for name in run.training}
    results: list[Path | str] = []
    with open_crops(folders, clips, protocol.frames.name, workspace.cache("crops"), recipe.reads_windows) as crops:
        for seed, fold in progress(members, run.name, "model"):
            train, val = (
                crops.of_clips(clips[(clips["fold"] == fold) & (clips["split"] == s)]) for s in ("train", "val")
            )
            val, parents = (
                val.eval_subset(protocol.scored_crops, protocol.balanced),
                parent_folders(workspace, run, seed, fold),
            )
            try:
                folder = _trained(workspace, recipe, train, val, seed, device, parents)
            except NotRun as reason:
                say(f"{run.member(seed, fold)}: not trained, because {reason}")
                results.append(str(reason))
                continue
            card = read_card(folder)
            auc = "undefined" if card["val_auc"] is None else f"{card['val_auc']:.3f}"
            say(f"{run.member(seed, fold)}: epoch {card['epoch']} kept, validation AUC {auc}", *card["notes"])
            results.append(folder)
    return results


def parent_folders(workspace: Workspace, run: Run, seed: int, fold: int) -> dict[str, Path]:
    named = {key: workspace.model(parent.name) / parent.member(seed, fold) for key, parent in run.parents.items()}
    return {key: folder for key, folder in named.items() if folder.exists()}


def read_costs(folder: Path) -> dict[str, float | str]:
    return json.loads(folder.with_suffix(".json").read_bytes())


def _trained(
    workspace: Workspace,
    recipe: Recipe,
    train: Crops,
    val: Crops,
    seed: int,
    device: torch.device,
    parents: Mapping[str, Path],
) -> Path:
    """No model is trained twice, and an interrupted one resumes. Its costs lie beside its folder."""
    code = code_of(fit.__module__, save_model.__module__, measure_costs.__module__, *recipe.modules).fingerprint()
    starts = {key: read_card(folder)["sha256"] for key, folder in parents.items()}
    settings = recipe.model_dump(exclude={"train_on", "start_from", *recipe.parents}), recipe.train_on == "both"
    data = train.digest("label", "clip_id", "source", "group"), val.digest("label", "clip_id", "group")
    pretrained = None if "start_from" in parents else fetch_weights(recipe, workspace.root, workspace.cache("weights"))
    folder = workspace.cache("train") / digest(settings, data, seed, starts, pretrained, code, device.type)
    if not folder.exists():
        checkpoint = folder.with_suffix(".checkpoint")
        models = {key: load_model(parent, device) for key, parent in parents.items()}
        detector, facts = fit(recipe, train, val, seed, device, models, checkpoint)
        spent = {
            "training_s": sum(facts.pop("seconds").values()),
            "epochs": len(facts["history"]),
            "memory_mb": peak_memory_mb(device),
        }
        write_json(folder.with_suffix(".json"), measure_costs(detector, val) | spent)
        save_model(folder, detector, facts)
        checkpoint.unlink(missing_ok=True)
    return folder
